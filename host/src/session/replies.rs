//! The replies that a test has queued in its session, and which request takes which.

use std::sync::Mutex;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::components::catalog::{Catalog, Condition, Scenario, Wanted};
use crate::delivery::fault::only_delays;
use crate::http::client::LeftEarly;
use crate::model::{Conversation, Fault};
use crate::text::excerpt;

/// How many replies a session may hold that are not used up.
const MAX_QUEUED: usize = 1000;
/// How many bytes of JSON those replies may have in all.
const MAX_QUEUED_BYTES: usize = 32 << 20;
const MAX_REPLY_BYTES: usize = 4 << 20;
/// How many struck requests a session waits to see again. The oldest is then taken as given up.
const MAX_AWAITED_RETRIES: usize = 1000;
/// How many replies a miss or a verdict spells out.
const NAMED: usize = 10;
const SHOWN_CHARS: usize = 200;

/// A reply that has been read and found sound.
#[derive(Clone)]
pub struct InlineReply {
    /// The reply as a scenario of one turn, which the script interpreter plays.
    scenario: Scenario,
    /// How many requests it is for. `None` is any number, or none at all.
    times: Option<u64>,
    /// The start of its JSON, by which messages name it.
    shown: String,
    bytes: usize,
}

impl InlineReply {
    /// Reads a script's turn as a JSON object, with its `when` and `times`.
    pub async fn read(json: Value, catalog: &Catalog) -> Result<Self> {
        let whole = json.to_string();
        let Value::Object(mut members) = json else {
            bail!(r#"a reply must be a JSON object, such as {{"text": "Hello"}}"#);
        };
        ensure!(
            whole.len() <= MAX_REPLY_BYTES,
            "size limit: a reply is at most {} MiB",
            MAX_REPLY_BYTES >> 20
        );
        let times = read_times(members.shift_remove("times"))?;
        let turn = Value::Object(members).to_string();
        Ok(Self {
            scenario: catalog.inline_scenario(turn).await?,
            times,
            shown: excerpt(&whole, SHOWN_CHARS),
            bytes: whole.len(),
        })
    }
}

fn read_times(times: Option<Value>) -> Result<Option<u64>> {
    match times {
        None => Ok(Some(1)),
        Some(word) if word == "any" => Ok(None),
        Some(number) => {
            let count = number.as_u64().filter(|count| *count > 0);
            let count = count.context(r#"`times` must be a whole number from 1, or "any""#)?;
            Ok(Some(count))
        }
    }
}

/// One request's claim on a reply.
#[derive(Clone)]
pub struct Taken {
    reply: InlineReply,
    /// The reply's place among all that the session was given, from 1.
    pub number: usize,
    /// Which of the requests for this use of the reply it is, from 1.
    pub attempt: u32,
    /// What identifies the request, so that its retries can be told.
    key: String,
}

impl Taken {
    pub fn scenario(&self) -> &Scenario {
        &self.reply.scenario
    }
}

#[derive(Default)]
pub struct Replies(Mutex<Queue>);

#[derive(Default)]
struct Queue {
    /// The replies that are not used up, in the order in which they were given.
    waiting: Vec<Waiting>,
    /// The requests that a fault struck, oldest first.
    struck: Vec<Struck>,
    given: usize,
}

struct Waiting {
    reply: InlineReply,
    number: usize,
    uses: u64,
}

/// A request whose retry gets the same reply.
struct Struck {
    taken: Taken,
    /// Whether a later attempt would get through, so that the reply has yet to be heard.
    is_owed: bool,
    /// Present for a fault that only delays. A client that waited it out will not retry.
    only_if: Option<LeftEarly>,
}

impl Struck {
    fn awaits_retry(&self) -> bool {
        self.only_if.as_ref().is_none_or(LeftEarly::get)
    }
}

impl Replies {
    /// Adds a reply after all others, and returns its number.
    pub fn queue(&self, reply: InlineReply) -> Result<usize> {
        let mut queue = self.0.lock().unwrap();
        ensure!(
            queue.waiting.len() < MAX_QUEUED,
            "{MAX_QUEUED} replies are queued and not used up, which is the limit; `times` repeats one"
        );
        let sizes = queue.waiting.iter().map(|waiting| waiting.reply.bytes);
        let queued_bytes: usize = sizes.sum();
        ensure!(
            queued_bytes + reply.bytes <= MAX_QUEUED_BYTES,
            "size limit: the replies that are not used up may have {} MiB in all",
            MAX_QUEUED_BYTES >> 20
        );
        queue.given += 1;
        let number = queue.given;
        queue.waiting.push(Waiting {
            reply,
            number,
            uses: 0,
        });
        Ok(number)
    }

    /// Whether the session has ever been given a reply.
    pub fn are_in_use(&self) -> bool {
        self.0.lock().unwrap().given > 0
    }

    /// Whether the `when` of any that waits is about the system prompt.
    pub fn look_at_the_system_prompt(&self) -> bool {
        let queue = self.0.lock().unwrap();
        let mut conditions = queue
            .waiting
            .iter()
            .flat_map(|waiting| &waiting.reply.scenario.when);
        conditions.any(|when| when.system_contains.is_some())
    }

    /// The reply for a request: the one that it had if it is a retry, or else the first that fits.
    pub fn take(&self, key: &str, wanted: Wanted, conversation: &Conversation) -> Option<Taken> {
        let mut queue = self.0.lock().unwrap();
        queue
            .take_retry(key, wanted, conversation)
            .or_else(|| queue.take_first_that_fits(key, wanted, conversation))
    }

    /// Notes that a fault struck the request, so that its retry gets the same reply.
    pub fn note_fault(&self, taken: Taken, fault: &Fault, left_early: &LeftEarly) {
        let mut queue = self.0.lock().unwrap();
        if queue.struck.len() == MAX_AWAITED_RETRIES {
            queue.struck.remove(0);
        }
        queue.struck.push(Struck {
            taken,
            is_owed: !fault.attempts.is_empty(),
            only_if: only_delays(fault).then(|| left_early.clone()),
        });
    }

    /// Undoes a request's use of a reply, which then waits in its old place.
    pub fn put_back(&self, taken: Taken) {
        let Queue {
            waiting, struck, ..
        } = &mut *self.0.lock().unwrap();
        let is_this_use =
            |other: &Struck| other.taken.number == taken.number && other.taken.key == taken.key;
        if let Some(index) = struck.iter().rposition(is_this_use) {
            struck.remove(index);
        }

        match waiting.binary_search_by_key(&taken.number, |waiting| waiting.number) {
            Ok(index) => waiting[index].uses -= 1,
            Err(index) => {
                let used_up = Waiting {
                    uses: taken.reply.times.unwrap_or(1) - 1,
                    number: taken.number,
                    reply: taken.reply,
                };
                waiting.insert(index, used_up);
            }
        }
    }

    /// Says why no reply fits a request for words. One for embeddings needs no reply.
    pub fn explain_miss(&self, conversation: &Conversation) -> String {
        let queue = self.0.lock().unwrap();
        if queue.given == 0 {
            return "no reply is queued".into();
        }
        if queue.waiting.is_empty() {
            let given = queue.given;
            return format!("every queued reply is used up (queued: {given})");
        }
        let mut reasons = Vec::new();
        for waiting in queue.waiting.iter().take(NAMED) {
            if let Some(unmet) = waiting.unmet(Wanted::Words, conversation) {
                reasons.push(format!("reply {} wants {unmet}", waiting.number));
            }
        }
        format!("no queued reply fits: {}", reasons.join("; "))
    }

    /// A failure for each reply that its test did not use as it said it would.
    pub(super) fn unused(&self) -> Vec<String> {
        let queue = self.0.lock().unwrap();
        let mut failures: Vec<String> = queue.waiting.iter().filter_map(Waiting::unused).collect();
        for struck in &queue.struck {
            if struck.is_owed && struck.awaits_retry() {
                let Taken {
                    number,
                    attempt,
                    reply: InlineReply { shown, .. },
                    ..
                } = &struck.taken;
                failures.push(format!(
                    "reply {number} was left unused: a fault struck attempt {attempt}, and no retry came; \
                     leave out `attempts` if the client is meant to give up: {shown}"
                ));
            }
        }
        if let Some(failure) = failures.first_mut()
            && let Some(number) = queue.reply_that_failed_its_retries()
        {
            *failure += &format!(
                "; the fault of reply {number} struck its retries too; to fail once and then answer, \
                 give one reply both the answer and a fault with `attempts` [1]"
            );
        }
        if failures.len() > NAMED {
            let more = failures.len() - NAMED;
            failures.truncate(NAMED);
            failures.push(format!("{more} more replies were left unused"));
        }
        failures
    }
}

impl Queue {
    /// The number of a reply whose fault hits every attempt, and whose request was sent again.
    fn reply_that_failed_its_retries(&self) -> Option<usize> {
        let mut endless = self.struck.iter().filter(|struck| !struck.is_owed);
        let retried = endless.find(|struck| struck.taken.attempt > 1)?;
        Some(retried.taken.number)
    }

    /// A client that falls back to another model makes a new request, if the reply was for one model only.
    fn take_retry(
        &mut self,
        key: &str,
        wanted: Wanted,
        conversation: &Conversation,
    ) -> Option<Taken> {
        let is_retried = |struck: &Struck| {
            let scenario = struck.taken.scenario();
            let fits_model = |condition: &Condition| condition.fits_model(&conversation.model);
            struck.taken.key == key
                && scenario.gives() == wanted
                && scenario.condition().is_none_or(fits_model)
                && struck.awaits_retry()
        };
        let index = self.struck.iter().position(is_retried)?;
        let mut taken = self.struck.remove(index).taken;
        taken.attempt = taken.attempt.saturating_add(1);
        Some(taken)
    }

    fn take_first_that_fits(
        &mut self,
        key: &str,
        wanted: Wanted,
        conversation: &Conversation,
    ) -> Option<Taken> {
        let index = self
            .waiting
            .iter()
            .position(|waiting| waiting.unmet(wanted, conversation).is_none())?;
        let waiting = &mut self.waiting[index];
        waiting.uses += 1;
        let taken = Taken {
            reply: waiting.reply.clone(),
            number: waiting.number,
            attempt: 1,
            key: key.to_owned(),
        };
        if waiting.reply.times == Some(waiting.uses) {
            self.waiting.remove(index);
        }
        Some(taken)
    }
}

impl Waiting {
    /// What it wants that the request lacks.
    fn unmet(&self, wanted: Wanted, conversation: &Conversation) -> Option<String> {
        if self.reply.scenario.gives() != wanted {
            return Some("a request for embeddings".into());
        }
        let condition = self.reply.scenario.condition()?;
        condition.unmet_by_latest_prompt(conversation)
    }

    fn unused(&self) -> Option<String> {
        let times = self.reply.times?;
        let how = match self.uses {
            0 => "was left unused".to_owned(),
            uses => format!("was used {uses} of {times} times, and the rest left unused"),
        };
        Some(format!("reply {} {how}: {}", self.number, self.reply.shown))
    }
}
