//! Connects to Temporal, and starts and signals the workflows of runs.

use std::{error::Error, fmt, time::Duration};

use async_trait::async_trait;
use folkmoot_core::run::{Scheduler, SchedulerError, Submission};
use temporalio_client::{
    Client, ClientOptions, ConnectionOptions, WorkflowExecutionStatus, WorkflowHandle,
    WorkflowIdConflictPolicy, WorkflowStartOptions,
    errors::{ClientConnectError, WorkflowInteractionError, WorkflowStartError},
    grpc::WorkflowService as _,
    tonic::IntoRequest as _,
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

use crate::{
    error::{TemporalError, cause},
    payloads::{EndRequest, WorkflowState},
    workflow::RunWorkflow,
};

/// How long any call may take. The client retries by itself for the first ten seconds.
const CALL_TIMEOUT: Duration = Duration::from_secs(30);

/// A connection to one task queue of a Temporal server. Its clones share the connection.
#[derive(Clone)]
pub struct Temporal {
    pub(crate) client: Client,
    pub(crate) task_queue: String,
    /// The host and the port. This never holds a password, so errors can show it.
    address: String,
}

impl Temporal {
    /// Returns a builder for a connection to the server at `HOST:PORT`.
    pub fn builder(address: impl Into<String>) -> TemporalBuilder {
        TemporalBuilder { address: address.into(), namespace: None, task_queue: "folkmoot".into() }
    }

    /// Returns whether a worker has polled the task queue in the last few minutes.
    ///
    /// # Errors
    ///
    /// Fails if the server does not answer.
    pub async fn has_workers(&self) -> Result<bool, TemporalError> {
        let request = DescribeTaskQueueRequest {
            namespace: self.client.options().namespace.clone(),
            task_queue: Some(TaskQueue { name: self.task_queue.clone(), ..Default::default() }),
            task_queue_type: TaskQueueType::Activity.into(),
            ..Default::default()
        };
        let mut client = self.client.clone();
        let describe = async {
            client.describe_task_queue(request.into_request()).await.map_err(|error| cause(&error))
        };
        let queue = with_timeout(&self.address, describe).await?.into_inner();
        Ok(!queue.pollers.is_empty())
    }

    pub(crate) fn error(&self, error: &(dyn Error + 'static)) -> TemporalError {
        TemporalError::at(&self.address, cause(error))
    }

    fn workflow(&self, run: &str) -> WorkflowHandle<Client, RunWorkflow> {
        self.client.get_workflow_handle(workflow_id(run))
    }

    async fn signal_end(&self, run: &str, request: EndRequest) -> Result<(), SchedulerError> {
        let workflow = self.workflow(run);
        let signal = async {
            match workflow.signal(RunWorkflow::end, request, Default::default()).await {
                Ok(()) => Ok(()),
                Err(WorkflowInteractionError::Rpc(status)) => Err(cause(&status)),
                Err(error) => Err(cause(&error)),
            }
        };
        with_timeout(&self.address, signal).await.map_err(SchedulerError::new)
    }

    async fn is_on_another_queue(&self, run: &str) -> bool {
        let description = self.workflow(run).describe(Default::default()).await;
        description.is_ok_and(|description| description.task_queue() != self.task_queue)
    }

    /// Returns `None` if the workflow is still open, or if Temporal cannot say.
    async fn why_workflow_ended(&self, run: &str) -> Option<String> {
        let workflow = self.workflow(run);
        let status = match workflow.describe(Default::default()).await {
            Ok(description) => description.status(),
            Err(WorkflowInteractionError::NotFound(_)) => {
                return Some("Temporal has no workflow for this run".into());
            }
            Err(_) => return None,
        };
        if matches!(
            status,
            WorkflowExecutionStatus::Running
                | WorkflowExecutionStatus::Paused
                | WorkflowExecutionStatus::ContinuedAsNew
        ) {
            return None;
        }
        Some(match workflow.get_result(Default::default()).await {
            Ok(_) => {
                "the run's workflow has ended before it; do the workers use this store?".into()
            }
            Err(error) => format!("the run's workflow has ended before it: {}", cause(&error)),
        })
    }
}

#[async_trait]
impl Scheduler for Temporal {
    async fn submit(&self, run: &str, submission: Submission) -> Result<(), SchedulerError> {
        let accepts_changes = matches!(submission, Submission::Resumed { accepts_changes: true });
        let start = async {
            // A new run may have the id of a deleted one, whose workflow must not be reused. A run
            // that moves to another queue needs a new workflow too, because a workflow cannot move.
            let is_new = matches!(submission, Submission::New);
            let on_conflict = if is_new || self.is_on_another_queue(run).await {
                WorkflowIdConflictPolicy::TerminateExisting
            } else {
                WorkflowIdConflictPolicy::UseExisting
            };
            let options = WorkflowStartOptions::new(&self.task_queue, workflow_id(run))
                .id_conflict_policy(on_conflict)
                .build();
            let start = self.client.signal_with_start_workflow(
                RunWorkflow::run,
                WorkflowState::new(run),
                RunWorkflow::resume,
                accepts_changes,
                options,
            );
            start.await.map(drop).map_err(|error: WorkflowStartError| cause(&error))
        };
        with_timeout(&self.address, start).await.map_err(SchedulerError::new)
    }

    async fn cancel(&self, run: &str) -> Result<(), SchedulerError> {
        self.signal_end(run, EndRequest::Cancel).await
    }

    async fn stop(&self, run: &str) -> Result<(), SchedulerError> {
        self.signal_end(run, EndRequest::Stop).await
    }

    async fn why_abandoned(&self, run: &str) -> Option<String> {
        timeout(CALL_TIMEOUT, self.why_workflow_ended(run)).await.ok().flatten()
    }
}

impl fmt::Debug for Temporal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Temporal")
            .field("address", &self.address)
            .field("task_queue", &self.task_queue)
            .finish_non_exhaustive()
    }
}

/// Builds a [`Temporal`].
///
/// Settings that have no method here, such as TLS and an API key, come from Temporal's own
/// `TEMPORAL_` variables and `temporal.toml`.
#[must_use]
pub struct TemporalBuilder {
    address: String,
    namespace: Option<String>,
    task_queue: String,
}

impl TemporalBuilder {
    /// Sets the namespace. The default is `TEMPORAL_NAMESPACE`, or else `default`.
    pub fn namespace(mut self, name: impl Into<String>) -> Self {
        self.namespace = Some(name.into());
        self
    }

    /// Sets the queue from which workers take turns. The default is `folkmoot`.
    pub fn task_queue(mut self, name: impl Into<String>) -> Self {
        self.task_queue = name.into();
        self
    }

    /// Connects to the server.
    ///
    /// # Errors
    ///
    /// Fails if the settings are invalid, the server does not answer, or it lacks the namespace.
    pub async fn connect(self) -> Result<Temporal, TemporalError> {
        if self.address.contains('@') {
            let cause = "its address takes no password; set TEMPORAL_API_KEY";
            return Err(TemporalError::in_settings(cause.into()));
        }
        // Only the first line is kept, because the rest quotes the file, which may hold a key.
        let bad_settings = |error: ConfigError| {
            TemporalError::in_settings(error.to_string().lines().take(1).collect())
        };
        let mut profile =
            load_client_config_profile(Default::default(), None).map_err(bad_settings)?;
        let namespace =
            self.namespace.or(profile.namespace.take()).unwrap_or_else(|| "default".into());
        profile.address = Some(self.address);
        let mut options = ConnectionOptions::try_from(profile).map_err(bad_settings)?;
        if options.target.scheme() == "https" {
            options.tls_options.get_or_insert_default();
        }
        let address = options.target.authority().to_owned();
        let client = with_timeout(&address, connect_to_namespace(options, namespace)).await?;
        Ok(Temporal { client, task_queue: self.task_queue, address })
    }
}

/// The address is left out, because it has not been checked for a password yet.
impl fmt::Debug for TemporalBuilder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("TemporalBuilder")
            .field("namespace", &self.namespace)
            .field("task_queue", &self.task_queue)
            .finish_non_exhaustive()
    }
}

async fn connect_to_namespace(
    options: ConnectionOptions,
    namespace: String,
) -> Result<Client, String> {
    let client = match Client::connect(options, ClientOptions::new(&namespace).build()).await {
        Ok(client) => client,
        Err(ClientConnectError::SystemInfoCallError(status)) => return Err(cause(&status)),
        Err(error) => return Err(cause(&error)),
    };
    // Connecting alone does not check that the namespace exists.
    let request = DescribeNamespaceRequest { namespace, ..Default::default() };
    let described = client.clone().describe_namespace(request.into_request()).await;
    described.map_err(|status| cause(&status))?;
    Ok(client)
}

fn workflow_id(run: &str) -> String {
    format!("folkmoot-{run}")
}

async fn with_timeout<T>(
    address: &str,
    call: impl Future<Output = Result<T, String>>,
) -> Result<T, TemporalError> {
    let Ok(result) = timeout(CALL_TIMEOUT, call).await else {
        let cause = format!("it has not answered for {} seconds", CALL_TIMEOUT.as_secs());
        return Err(TemporalError::at(address, cause));
    };
    result.map_err(|cause| TemporalError::at(address, cause))
}
