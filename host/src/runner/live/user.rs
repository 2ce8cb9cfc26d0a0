//! Plays the user: takes a scenario's steps through a [`Driver`], and notes what comes of each.

use std::collections::BTreeMap;
use std::path::Path;
use std::pin::pin;

use anyhow::Result;
use tokio::time::{Instant, sleep_until};

use super::driver::{Driver, Event, Opening};
use crate::mock::Bookmark;
use crate::model::{Approval, Approvals, Interrupt, Question, StepOutcome, UserStep};
use crate::runner::interrupt::{self, SETTLE_TIME};
use crate::runner::plan::Case;

pub struct User<'a> {
    case: &'a Case,
    bookmark: &'a Bookmark,
    opening: Opening,
    /// The id of the conversation, once there is one.
    conversation: Option<String>,
    /// What came of each step that has been begun.
    pub outcomes: Vec<StepOutcome>,
    /// How many steps the agent has answered.
    pub answered: usize,
    /// The title of a question that came when no prompt was open.
    pub late_question: Option<String>,
    /// When each step that was interrupted was, by its index.
    pub interrupts: BTreeMap<usize, std::time::Instant>,
}

impl<'a> User<'a> {
    pub fn new(case: &'a Case, bookmark: &'a Bookmark, opening: Opening) -> Self {
        Self {
            case,
            bookmark,
            opening,
            conversation: None,
            outcomes: Vec::new(),
            answered: 0,
            late_question: None,
            interrupts: BTreeMap::new(),
        }
    }

    /// Takes the steps up to the next relaunch.
    pub async fn take_steps(&mut self, driver: &mut impl Driver) -> Result<()> {
        let resumed = self.conversation.as_deref();
        self.conversation = Some(driver.open(&self.opening, resumed).await?);

        let steps = &self.case.scenario.steps;
        loop {
            self.take_step(&steps[self.answered], driver).await?;
            self.answered += 1;
            if steps.get(self.answered).is_none_or(|next| next.relaunch) {
                return Ok(());
            }
        }
    }

    /// Ends the conversation. What the agent still reports counts for the last step.
    pub async fn leave(&mut self, driver: &mut impl Driver) {
        driver.close();
        while let Ok(report) = driver.next().await {
            if let Event::Asks(title) = report.event {
                self.late_question = Some(title);
            }
            if let Some(outcome) = self.outcomes.last_mut()
                && self.case.scenario.setup.inspect
            {
                outcome.events.push(report.original);
            }
        }
    }

    async fn take_step(&mut self, step: &UserStep, driver: &mut impl Driver) -> Result<()> {
        self.bookmark.begin_step(self.answered);
        driver.prompt(&self.case.prompt(&step.prompt));
        let mut attention = Attention {
            case: self.case,
            step,
            bookmark: self.bookmark,
            outcome: self.outcomes.push_mut(StepOutcome::default()),
            shown: String::new(),
            shown_reply: 0,
            tool_call_at: None,
        };

        let workspace = Path::new(&self.opening.workspace);
        let moment = interrupt::moment(step.interrupt.as_ref(), self.bookmark, workspace);
        let mut moment = pin!(moment);
        let mut came_at = None;
        loop {
            let due = attention.interrupt_due(came_at);
            tokio::select! {
                report = driver.next() => {
                    let report = report?;
                    if self.case.scenario.setup.inspect {
                        attention.outcome.events.push(report.original);
                    }
                    if attention.heed(report.event, driver)? == Prompt::Answered {
                        return Ok(());
                    }
                }
                () = &mut moment, if came_at.is_none() => came_at = Some(Instant::now()),
                () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {
                    driver.interrupt();
                    self.interrupts.insert(self.answered, Instant::now().into_std());
                    attention.outcome.interrupted = true;
                    attention.outcome.cut_short = true;
                }
            }
        }
    }
}

#[derive(PartialEq)]
enum Prompt {
    Open,
    Answered,
}

/// The user while one prompt is open.
struct Attention<'a> {
    case: &'a Case,
    step: &'a UserStep,
    bookmark: &'a Bookmark,
    outcome: &'a mut StepOutcome,
    /// All the text that the agent has shown for this prompt.
    shown: String,
    /// The number of the model's reply that the final message is from.
    shown_reply: usize,
    /// When the agent last announced a tool call, or was answered about one.
    tool_call_at: Option<Instant>,
}

impl Attention<'_> {
    /// When to interrupt, if that is known and still to do. `came_at` is when the mock saw the moment come.
    fn interrupt_due(&self, came_at: Option<Instant>) -> Option<Instant> {
        let mut since = came_at.filter(|_| !self.outcome.interrupted)?;
        if self.step.interrupt == Some(Interrupt::Tool) {
            since = since.max(self.tool_call_at?);
        }
        Some(since + SETTLE_TIME)
    }

    fn heed(&mut self, event: Event, driver: &mut impl Driver) -> Result<Prompt> {
        self.forget_earlier_text();
        match event {
            Event::Says(text) => {
                self.forget_summary();
                self.shown += &text;
                self.outcome.final_message += &text;
            }
            Event::CallsTool => {
                self.outcome.final_message.clear();
                self.tool_call_at = Some(Instant::now());
            }
            Event::Asks(_) if self.outcome.interrupted => driver.answer(None)?,
            Event::Asks(title) => {
                driver.answer(Some(self.decide(title)))?;
                self.tool_call_at = Some(Instant::now());
            }
            Event::Stops(reason) => {
                self.outcome.stop_reason = reason;
                return Ok(Prompt::Answered);
            }
            Event::Fails(error) => {
                self.outcome.error = Some(error);
                return Ok(Prompt::Answered);
            }
            Event::Other => {}
        }
        Ok(Prompt::Open)
    }

    /// What the agent showed before the model's latest reply began cannot be that reply: it is a notice, or history.
    fn forget_earlier_text(&mut self) {
        let reply = self.bookmark.follow().borrow().replies;
        if reply != self.shown_reply {
            self.shown_reply = reply;
            // The agent has gone on after a denial that might have ended its turn.
            self.outcome.cut_short = self.outcome.interrupted;
            self.outcome.final_message.clear();
        }
    }

    /// An agent may show its summary so late that the model's next reply has begun. The summary is no part of that.
    fn forget_summary(&mut self) {
        if let Some(summary) = &self.bookmark.follow().borrow().summary
            && self.shown.ends_with(summary)
            && summary.ends_with(&self.outcome.final_message)
        {
            self.outcome.final_message.clear();
        }
    }

    /// A question that the step has no answer for is denied. The judge then fails the case.
    fn decide(&mut self, title: String) -> Approval {
        let approval = match &self.step.approve {
            Some(Approvals::Every(approval)) => Some(approval),
            Some(Approvals::Each(approvals)) => approvals.get(self.outcome.questions.len()),
            None => None,
        };
        let approval = approval.copied().unwrap_or(Approval::Deny);

        let live = self.case.agent.profile.live.as_ref();
        if approval == Approval::Deny && live.is_some_and(|live| live.deny_ends_turn) {
            self.outcome.cut_short = true;
        }
        let latest = self.bookmark.follow().borrow().latest.clone();
        self.outcome.questions.push(Question {
            turn: latest.map_or(0, |latest| latest.turn),
            title,
            approval,
        });
        approval
    }
}
