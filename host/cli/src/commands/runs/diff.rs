//! `folkmoot runs diff`.

mod steps;

use std::io::{self, Write as _};

use folkmoot_host::{Event, Host, Recording, StopKind, event::Usage};
use serde::Serialize;

use crate::{
    commands::usage::cost_text,
    load::load_run,
    terminal::{Escaped, Table, excerpt},
};
use steps::Step;

/// How many characters are shown of the steps at which two runs part.
const SHOWN_LENGTH: usize = 300;
/// How many of those come before the first character that differs.
const CONTEXT_LENGTH: usize = 60;

#[derive(clap::Args)]
pub(crate) struct Diff {
    /// A run's id, the start of it, or a file from `runs export`
    a: String,

    /// The run to compare it with
    b: String,

    /// Print a JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Comparison {
    /// The turn in which the runs part. The task is turn 0. This is `None` if they never do.
    turn: Option<u32>,
    a: Side,
    b: Side,
}

#[derive(Serialize)]
struct Side {
    run: String,
    team: String,
    models: Vec<String>,
    stop: Option<StopKind>,
    turns: u32,
    usage: Usage,
    /// The run's first step that the other run did not take. This is `None` if that turn has none.
    step: Option<Step>,
}

impl Diff {
    pub(super) async fn print(self, host: &Host) -> anyhow::Result<()> {
        let a = load_run(host, Some(&self.a)).await?;
        let b = load_run(host, Some(&self.b)).await?;
        let comparison = Comparison::of(&a, &b)?;
        if self.json {
            writeln!(io::stdout(), "{}", serde_json::to_string(&comparison)?)?;
        } else {
            comparison.print_parting()?;
            comparison.table().print()?;
        }
        Ok(())
    }
}

impl Comparison {
    fn of(a: &Recording, b: &Recording) -> anyhow::Result<Self> {
        let a_events = a.events()?;
        let b_events = b.events()?;
        let [a_step, b_step] = steps::first_difference(&a_events, &b_events);
        let turn = a_step.iter().chain(&b_step).map(|step| step.turn).min();
        Ok(Self { turn, a: Side::new(a, &a_events, a_step), b: Side::new(b, &b_events, b_step) })
    }

    fn print_parting(&self) -> io::Result<()> {
        let mut stdout = io::stdout().lock();
        match self.turn {
            None => return writeln!(stdout, "The runs have the same messages and tool calls.\n"),
            Some(0) => writeln!(stdout, "The runs have different tasks.\n")?,
            Some(turn) => writeln!(stdout, "The runs part in turn {turn}.\n")?,
        }
        let skipped = self.shared_characters().saturating_sub(CONTEXT_LENGTH);
        let ellipsis = if skipped > 0 { "…" } else { "" };
        for (label, side) in [("A", &self.a), ("B", &self.b)] {
            let Some(step) = &side.step else {
                writeln!(stdout, "{label}  (nothing more)")?;
                continue;
            };
            let rest: String = step.text.chars().skip(skipped).collect();
            let text = excerpt(&rest, SHOWN_LENGTH);
            writeln!(stdout, "{label}  {}: {ellipsis}{text}", Escaped(&step.action))?;
        }
        writeln!(stdout)
    }

    /// Returns how far the texts of the two steps agree. A step with the same text differs in
    /// another way, and is shown from its start.
    fn shared_characters(&self) -> usize {
        match (&self.a.step, &self.b.step) {
            (Some(a), Some(b)) if a.text != b.text => {
                a.text.chars().zip(b.text.chars()).take_while(|(a, b)| a == b).count()
            }
            _ => 0,
        }
    }

    fn table(&self) -> Table {
        let labels = ["Run", "Team", "Models", "Stop", "Turns", "Tokens in", "Tokens out", "Cost"];
        let cells = self.a.cells().into_iter().zip(self.b.cells());
        let rows = labels.into_iter().zip(cells).map(|(label, (a, b))| vec![label.into(), a, b]);
        Table::new(&["", "A", "B"], rows)
    }
}

impl Side {
    fn new(recording: &Recording, events: &[Event], step: Option<Step>) -> Self {
        let mut side = Self {
            run: recording.id().into(),
            team: recording.team().into(),
            models: Vec::new(),
            stop: recording.stop().map(|stop| stop.kind),
            turns: 0,
            usage: recording.own_usage(),
            step,
        };
        for event in events {
            match event {
                Event::RunStarted { models, .. } => side.models.clone_from(models),
                Event::Message { turn, within, .. } if within.is_empty() => {
                    side.turns = side.turns.max(*turn);
                }
                _ => {}
            }
        }
        side
    }

    fn cells(&self) -> [String; 8] {
        let about = if self.usage.estimated { "~" } else { "" };
        [
            self.run.clone(),
            self.team.clone(),
            self.models.join(", "),
            self.stop.map_or("unfinished".into(), |kind| kind.to_string()),
            self.turns.to_string(),
            format!("{about}{}", self.usage.input_tokens),
            format!("{about}{}", self.usage.output_tokens),
            cost_text(self.usage),
        ]
    }
}
