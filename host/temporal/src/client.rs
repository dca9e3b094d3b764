//! Reaches Temporal, and starts and signals the workflows of runs.

use std::{error::Error, time::Duration};

use async_trait::async_trait;
use folkmoot_core::{
    run::{Scheduler, SchedulerError, Submission},
    types::text::root_cause,
};
use temporalio_client::{
    Client, ClientOptions, ConnectionOptions, WorkflowExecutionStatus, WorkflowHandle,
    WorkflowIdConflictPolicy, WorkflowStartOptions,
    errors::{ClientConnectError, WorkflowInteractionError, WorkflowStartError},
    grpc::WorkflowService as _,
    tonic::{IntoRequest as _, Status},
};
use temporalio_common::{
    envconfig::{ConfigError, load_client_config_profile},
    protos::temporal::api::{
        enums::v1::TaskQueueType,
        taskqueue::v1::TaskQueue,
        workflowservice::v1::{DescribeNamespaceRequest, DescribeTaskQueueRequest},
    },
};
use tokio::time::timeout;

use crate::workflow::{Docket, Ending, RunWorkflow};

/// How long any call may take. The client tries again by itself for the first ten seconds.
const PATIENCE: Duration = Duration::from_secs(30);

/// A connection to one task queue of a Temporal server. Cloning it copies nothing.
#[derive(Clone)]
pub struct Temporal {
    pub(crate) client: Client,
    pub(crate) task_queue: String,
    /// The host and the port, and so no password.
    name: String,
}

/// Describes a [`Temporal`].
///
/// What is not set here, such as TLS and an API key, comes from Temporal's own `TEMPORAL_`
/// variables and `temporal.toml`.
#[must_use]
pub struct TemporalBuilder {
    address: String,
    namespace: Option<String>,
    task_queue: String,
}

/// Why Temporal cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("cannot use Temporal{at}: {cause}")]
pub struct TemporalError {
    at: String,
    cause: String,
}

impl TemporalBuilder {
    /// The default is `TEMPORAL_NAMESPACE`, or else `default`.
    pub fn namespace(mut self, name: impl Into<String>) -> Self {
        self.namespace = Some(name.into());
        self
    }

    /// The queue from which workers take turns. The default is `folkmoot`.
    pub fn task_queue(mut self, name: impl Into<String>) -> Self {
        self.task_queue = name.into();
        self
    }

    /// Connects.
    ///
    /// # Errors
    ///
    /// If the settings are wrong, the server does not answer, or it lacks the namespace.
    pub async fn connect(self) -> Result<Temporal, TemporalError> {
        let unnamed = |cause: String| TemporalError { at: String::new(), cause };
        if self.address.contains('@') {
            return Err(unnamed("its address takes no password; set TEMPORAL_API_KEY".into()));
        }
        // The rest of the message quotes the file, which may hold a key.
        let unreadable = |error: ConfigError| unnamed(error.to_string().lines().take(1).collect());
        let mut profile =
            load_client_config_profile(Default::default(), None).map_err(unreadable)?;
        let namespace =
            self.namespace.or(profile.namespace.take()).unwrap_or_else(|| "default".into());
        profile.address = Some(self.address);
        let mut options = ConnectionOptions::try_from(profile).map_err(unreadable)?;
        if options.target.scheme() == "https" {
            options.tls_options.get_or_insert_default();
        }
        let name = options.target.authority().to_owned();
        let connect = async {
            let client = Client::connect(options, ClientOptions::new(&namespace).build()).await?;
            let request = DescribeNamespaceRequest { namespace, ..Default::default() };
            client
                .clone()
                .describe_namespace(request.into_request())
                .await
                .map_err(ClientConnectError::SystemInfoCallError)?;
            Ok::<_, ClientConnectError>(client)
        };
        let connect = async {
            connect.await.map_err(|error| match error {
                ClientConnectError::SystemInfoCallError(status) => cause(&status),
                error => cause(&error),
            })
        };
        Ok(Temporal { client: patiently(&name, connect).await?, task_queue: self.task_queue, name })
    }
}

impl Temporal {
    /// Starts describing the server at `HOST:PORT`.
    pub fn builder(address: impl Into<String>) -> TemporalBuilder {
        TemporalBuilder { address: address.into(), namespace: None, task_queue: "folkmoot".into() }
    }

    /// Whether a worker has asked for turns in the last few minutes.
    ///
    /// # Errors
    ///
    /// If the server does not answer.
    pub async fn has_workers(&self) -> Result<bool, TemporalError> {
        let request = DescribeTaskQueueRequest {
            namespace: self.client.options().namespace.clone(),
            task_queue: Some(TaskQueue { name: self.task_queue.clone(), ..Default::default() }),
            task_queue_type: TaskQueueType::Activity.into(),
            ..Default::default()
        };
        let describe = async {
            self.client
                .clone()
                .describe_task_queue(request.into_request())
                .await
                .map_err(|status| cause(&status))
        };
        Ok(!patiently(&self.name, describe).await?.into_inner().pollers.is_empty())
    }

    pub(crate) fn explain(&self, error: &(dyn Error + 'static)) -> TemporalError {
        TemporalError::new(&self.name, cause(error))
    }

    fn workflow(&self, run: &str) -> WorkflowHandle<Client, RunWorkflow> {
        self.client.get_workflow_handle(workflow_id(run))
    }

    async fn end(&self, run: &str, ending: Ending) -> Result<(), SchedulerError> {
        let workflow = self.workflow(run);
        let signal = async {
            workflow.signal(RunWorkflow::end, ending, Default::default()).await.map_err(|error| {
                match error {
                    WorkflowInteractionError::Rpc(status) => cause(&status),
                    error => cause(&error),
                }
            })
        };
        patiently(&self.name, signal).await.map_err(SchedulerError::new)
    }
}

#[async_trait]
impl Scheduler for Temporal {
    async fn submit(&self, run: &str, submission: Submission) -> Result<(), SchedulerError> {
        let start = async {
            // A workflow keeps its queue, so a run that moves to another needs a new one.
            let (accepts_changes, is_replaced) = match submission {
                Submission::New => (false, true),
                Submission::Resumed { accepts_changes } => {
                    let open = self.workflow(run).describe(Default::default()).await;
                    (accepts_changes, open.is_ok_and(|open| open.task_queue() != self.task_queue))
                }
            };
            let options = WorkflowStartOptions::new(&self.task_queue, workflow_id(run))
                .id_conflict_policy(if is_replaced {
                    WorkflowIdConflictPolicy::TerminateExisting
                } else {
                    WorkflowIdConflictPolicy::UseExisting
                })
                .build();
            let start = self.client.signal_with_start_workflow(
                RunWorkflow::run,
                Docket::new(run),
                RunWorkflow::resume,
                accepts_changes,
                options,
            );
            start.await.map(drop).map_err(|error: WorkflowStartError| cause(&error))
        };
        patiently(&self.name, start).await.map_err(SchedulerError::new)
    }

    async fn cancel(&self, run: &str) -> Result<(), SchedulerError> {
        self.end(run, Ending::Cancel).await
    }

    async fn stop(&self, run: &str) -> Result<(), SchedulerError> {
        self.end(run, Ending::Stop).await
    }

    async fn why_abandoned(&self, run: &str) -> Option<String> {
        let workflow = self.workflow(run);
        let lapse = async {
            match workflow
                .describe(Default::default())
                .await
                .map(|description| description.status())
            {
                Err(WorkflowInteractionError::NotFound(_)) => {
                    Some("Temporal has no workflow for this run".into())
                }
                Ok(
                    WorkflowExecutionStatus::Running
                    | WorkflowExecutionStatus::Paused
                    | WorkflowExecutionStatus::ContinuedAsNew,
                )
                | Err(_) => None,
                Ok(_) => Some(match workflow.get_result(Default::default()).await {
                    Ok(_) => {
                        "the run's workflow has ended before it; do the workers use this store?"
                            .into()
                    }
                    Err(error) => {
                        format!("the run's workflow has ended before it: {}", cause(&error))
                    }
                }),
            }
        };
        timeout(PATIENCE, lapse).await.ok().flatten()
    }
}

impl std::fmt::Debug for Temporal {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Temporal")
            .field("address", &self.name)
            .field("task_queue", &self.task_queue)
            .finish_non_exhaustive()
    }
}

impl TemporalError {
    fn new(name: &str, cause: String) -> Self {
        Self { at: format!(" at {name}"), cause }
    }
}

fn workflow_id(run: &str) -> String {
    format!("folkmoot-{run}")
}

async fn patiently<T>(
    name: &str,
    call: impl Future<Output = Result<T, String>>,
) -> Result<T, TemporalError> {
    let silent = |_| Err(format!("it has not answered for {} seconds", PATIENCE.as_secs()));
    timeout(PATIENCE, call)
        .await
        .unwrap_or_else(silent)
        .map_err(|cause| TemporalError::new(name, cause))
}

/// The innermost error, since those around it print their whole structure.
pub(crate) fn cause(error: &(dyn Error + 'static)) -> String {
    let error = root_cause(error);
    error
        .downcast_ref::<Status>()
        .map_or_else(|| error.to_string(), |status| status.message().into())
}
