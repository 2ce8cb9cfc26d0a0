//! Makes sketches from a seed.
//!
//! It deals the themes like cards. In the first round, nothing is added that could keep an agent from reaching the
//! theme. In later rounds, any action, fault or variant may come at any turn.

use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

use super::abilities::Abilities;
use super::actions::{Action, Command, Content, Slip};
use super::sketch::{
    End, LINE_SEPARATOR, Mishap, Oddity, PLAIN_ANSWER, Sketch, Step, ToolCall, Turn,
};
use super::themes::{self, Scene, Theme, VARIANTS};
use crate::delivery::Seeded;
use crate::model::Portable;

const NOT_ASCII_ANSWER: &str = "Voilà: 日本語, 🙂 and a naïve café are all in the notes by now.";
const ANSWERS: [&str; 4] = [
    "The work is done, and every file is as it should be by now.",
    NOT_ASCII_ANSWER,
    "It works:\n\n```\ndata: [DONE]\n```\n\n- one \"quote\"\n- one back\\slash, and that is all",
    "{\"message\": \"This is the answer, and it only looks like the agent's own JSON.\"}",
];
const LONG_ANSWER_SENTENCES: usize = 600;
/// An agent may have a limit on turns, so a chain stays below any that is usual.
const MAX_CHAIN_TURNS: usize = 9;

/// An endless row of sketches. Its start does not depend on how many are taken.
pub fn sketches(abilities: &Abilities, seed: u64) -> impl Iterator<Item = Sketch> {
    let mut generator = Generator {
        abilities,
        random: Seeded::seed_from_u64(seed),
        themes: Vec::new(),
        round: 0,
        calls: 0,
    };
    std::iter::repeat_with(move || generator.next_sketch())
}

struct Generator<'a> {
    abilities: &'a Abilities,
    random: Seeded,
    /// What is left of this round.
    themes: Vec<Theme>,
    /// It counts from 1.
    round: usize,
    /// How many tool calls the present sketch has.
    calls: usize,
}

impl Generator<'_> {
    fn next_sketch(&mut self) -> Sketch {
        if self.themes.is_empty() {
            self.themes = themes::all(self.abilities);
            self.themes.shuffle(&mut self.random);
            self.round += 1;
        }
        self.calls = 0;

        let step = match self.themes.pop().expect("a round has themes") {
            Theme::Live(scene) => return self.live(scene),
            Theme::Action(action) => self.around_action(action),
            Theme::Names(names) => self.with_names(names),
            Theme::ParallelCalls => Step::of(vec![self.parallel_calls()]),
            Theme::EmptyTextAndCall => Step::of(vec![Turn {
                text: Some(String::new()),
                ..self.plain_turn()
            }]),
            Theme::LongChain => Step::of((0..MAX_CHAIN_TURNS).map(|_| self.plain_turn()).collect()),
            Theme::Oddity(oddity) => Step::of(vec![self.plain_turn(), odd_turn(oddity)]),
            Theme::LineSeparator => Step {
                end: End::Answer(Turn::saying(&format!(
                    "One line,{LINE_SEPARATOR}and another."
                ))),
                ..Step::of(Vec::new())
            },
            Theme::Variant(variant) => self.under_variant(variant),
            Theme::StruckAnswer(mishap) => self.struck_answer(mishap),
            Theme::StruckCall(mishap) => self.struck_call(mishap),
        };
        let step = self.embellish(step);

        if self.is_wild(0.15) && self.abilities.is_live {
            return self.followed_by_a_prompt(vec![step]);
        }
        Sketch {
            is_live: false,
            steps: vec![step],
        }
    }

    fn chance(&mut self, probability: f64) -> bool {
        self.random.random_bool(probability)
    }

    /// As `chance`, but never in the first round.
    fn is_wild(&mut self, probability: f64) -> bool {
        self.round > 1 && self.chance(probability)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        *choices.choose(&mut self.random).expect("there are choices")
    }

    fn call(&mut self, action: Action) -> ToolCall {
        self.calls += 1;
        ToolCall::new(self.calls, action)
    }

    fn calling(&mut self, actions: &[Action]) -> Turn {
        Turn {
            calls: actions.iter().map(|&action| self.call(action)).collect(),
            ..Turn::default()
        }
    }

    /// The first of these that suits the agent. One without tools can still be asked for a tool.
    fn first_suitable(&self, actions: &[Action]) -> Action {
        let mut actions = actions.iter().copied();
        let found = actions.find(|action| action.suits(self.abilities));
        found.unwrap_or(Action::UnknownTool)
    }

    /// An action whose effect can be counted, if the agent has one.
    fn counted_action(&self) -> Action {
        self.first_suitable(&[Action::RUN, Action::WRITE, Action::READ])
    }

    fn filler(&mut self) -> Action {
        if self.is_wild(0.5) {
            let mut actions = themes::actions(self.abilities);
            // Two huge actions might make the agent compact its history, and the others need a turn of their own.
            actions.retain(|action| {
                !action.is_huge()
                    && action.read_before().is_none()
                    && !matches!(action, Action::Slip(_, Slip::CutOff))
            });
            return self.pick(&actions);
        }
        let wanted = self.pick(&[Action::RUN, Action::READ, Action::WRITE]);
        self.first_suitable(&[wanted, Action::READ])
    }

    fn plain_turn(&mut self) -> Turn {
        let action = self.filler();
        self.calling(&[action])
    }

    fn parallel_calls(&mut self) -> Turn {
        let counted = self.counted_action();
        let actions = [counted, self.filler(), counted, self.filler()];
        Turn {
            thinks: true,
            text: Some("Let me do all of that.".into()),
            ..self.calling(&actions)
        }
    }

    fn around_action(&mut self, action: Action) -> Step {
        let mut turn = self.calling(&[action]);
        if let Some(read) = action.read_before() {
            let reading = Turn {
                calls: vec![ToolCall::new(turn.calls[0].number, read)],
                ..Turn::default()
            };
            return Step::of(vec![reading, turn]);
        }
        let is_cut_off = matches!(action, Action::Slip(_, Slip::CutOff));
        if !is_cut_off && self.chance(0.4) {
            let filler = self.filler();
            let position = self.random.random_range(0..=1);
            turn.calls.insert(position, self.call(filler));
        }
        Step::of(vec![turn])
    }

    fn with_names(&mut self, names: &[&'static str]) -> Step {
        let content = Content::Plain;
        let mut actions = Vec::new();
        for &name in names {
            actions.extend([
                Action::Read { name, content },
                Action::Write { name, content },
            ]);
        }
        actions.retain(|action| action.suits(self.abilities));
        Step::of(vec![self.calling(&actions)])
    }

    /// A variant shows only on parallel calls, text outside ASCII or several deltas, so the step has them all.
    fn under_variant(&mut self, variant: &'static str) -> Step {
        let not_ascii = self.first_suitable(&[Action::write(Content::NotAscii), Action::READ]);
        let calls = self.calling(&[self.counted_action(), not_ascii]);
        let varied = |turn| Turn {
            variant: Some(variant),
            is_chunked: true,
            ..turn
        };
        Step {
            end: End::Answer(varied(Turn::saying(NOT_ASCII_ANSWER))),
            ..Step::of(vec![varied(calls)])
        }
    }

    fn struck_answer(&mut self, mishap: Mishap) -> Step {
        let answer = Turn {
            is_chunked: true,
            mishap: Some(mishap),
            ..Turn::saying(self.pick(&ANSWERS))
        };
        Step {
            end: End::Answer(answer),
            ..Step::of(vec![self.calling(&[self.counted_action()])])
        }
    }

    fn struck_call(&mut self, mishap: Mishap) -> Step {
        let action = self.first_suitable(&[Action::Run(Command::TwoParts), self.counted_action()]);
        Step::of(vec![Turn {
            is_chunked: true,
            mishap: Some(mishap),
            ..self.calling(&[action, self.counted_action()])
        }])
    }

    /// Adds what a model may say around any theme.
    fn embellish(&mut self, mut step: Step) -> Step {
        if step.turns.len() < MAX_CHAIN_TURNS && self.chance(0.25) {
            step.turns.insert(0, self.plain_turn());
        }
        for turn in &mut step.turns {
            self.embellish_turn(turn);
        }
        if let End::Answer(answer) = &mut step.end {
            if answer.text.as_deref() == Some(PLAIN_ANSWER) {
                answer.text = Some(self.answer_text());
            }
            self.embellish_turn(answer);
        }
        step
    }

    fn embellish_turn(&mut self, turn: &mut Turn) {
        // More deltas would move the theme's fault.
        if turn.oddity.is_some() || turn.mishap.is_some() {
            return;
        }
        turn.thinks |= self.chance(0.2);
        if turn.text.is_none() && self.chance(0.3) {
            turn.text = Some("Let me look.".into());
        }

        let is_huge = turn.calls.iter().any(|call| call.action.is_huge());
        turn.is_chunked |= !is_huge && self.chance(0.3);
        if self.is_wild(0.15) {
            turn.mishap = Some(self.pick(&themes::passing_mishaps()));
        }
        if turn.variant.is_none() && !is_huge && self.is_wild(0.1) {
            turn.variant = Some(self.pick(&VARIANTS));
        }
    }

    fn answer_text(&mut self) -> String {
        if self.chance(0.1) {
            let sentence = |number| format!("This is sentence {number} of the answer.");
            let sentences: Vec<_> = (1..=LONG_ANSWER_SENTENCES).map(sentence).collect();
            return sentences.join(" ");
        }
        self.pick(&ANSWERS).into()
    }

    fn live(&mut self, scene: Scene) -> Sketch {
        let mut first = Step::of(vec![self.calling(&[self.counted_action()])]);
        let mut relaunch = self.is_wild(0.3);
        match scene {
            Scene::Relaunch => relaunch = true,
            // The agent may wrongly remember that it was allowed a command.
            Scene::Ending(End::Denial) => {
                let denied = Step {
                    end: End::Denial,
                    ..Step::of(Vec::new())
                };
                return self.followed_by_a_prompt(vec![first, denied]);
            }
            Scene::Ending(end) => first.end = end,
            Scene::InterruptAndRelaunch => {
                first.end = End::InterruptedCommand;
                relaunch = true;
            }
            Scene::Silence => first.turns.push(odd_turn(self.pick(&themes::SILENCES))),
            Scene::CutOffCall => {
                first.turns = vec![self.calling(&[Action::Slip(Portable::Shell, Slip::CutOff)])];
            }
            Scene::Refused => first = self.struck_answer(Mishap::status(400)),
        }

        let mut sketch = self.followed_by_a_prompt(vec![first]);
        sketch.steps[1].relaunch = relaunch;
        sketch
    }

    /// The last prompt shows whether the steps have left a history that the API accepts.
    fn followed_by_a_prompt(&mut self, mut steps: Vec<Step>) -> Sketch {
        steps.push(Step::of(vec![self.calling(&[self.counted_action()])]));
        Sketch {
            is_live: true,
            steps,
        }
    }
}

/// Whatever the agent makes of it, an ordinary answer follows.
fn odd_turn(oddity: Oddity) -> Turn {
    Turn {
        oddity: Some(oddity),
        ..Turn::default()
    }
}
