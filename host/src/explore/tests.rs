//! What holds for every sketch, whichever agent it is for.

use std::collections::BTreeSet;

use super::abilities::Abilities;
use super::sketch::{Sketch, Step};
use super::{generate, interpret, smaller, themes, write};
use crate::agents::profile::Profile;
use crate::components::catalog::{Loader, Sources};

fn abilities(agent: &str) -> Abilities {
    Abilities::of(&Profile::load(agent).unwrap()).unwrap()
}

#[test]
fn a_hundred_cases_have_every_theme() {
    for profile in Profile::built_in() {
        let themes = themes::all(&Abilities::of(profile).unwrap());
        assert!(themes.len() <= 100, "{}: {}", profile.name, themes.len());
    }
}

#[test]
fn the_seed_alone_decides_the_sketches() {
    let abilities = abilities("reference");
    let first = |seed| Vec::from_iter(generate::sketches(&abilities, seed).take(150));
    assert_eq!(first(1), first(1));
    assert_ne!(first(1), first(2));
}

#[test]
fn no_script_holds_a_path_of_this_machine() {
    let here = std::env::current_dir().unwrap().display().to_string();
    let abilities = abilities("cline");
    for sketch in generate::sketches(&abilities, 3).take(300) {
        assert!(!write::script(&sketch, &abilities).contains(&here));
    }
}

#[tokio::test]
async fn every_script_and_every_smaller_one_loads_and_suits_its_agent() {
    let catalog = Loader::load(Sources::default()).await.unwrap();
    for agent in ["reference", "codex", "pi"] {
        let profile = Profile::load(agent).unwrap();
        let abilities = abilities(agent);
        let mut scripts = BTreeSet::new();
        for (index, sketch) in generate::sketches(&abilities, 4).take(200).enumerate() {
            let smaller = smaller::sketches(&sketch, &abilities);
            scripts.insert(write::script(&sketch, &abilities));
            scripts.extend(
                smaller
                    .get(index % 7)
                    .map(|less| write::script(less, &abilities)),
            );
        }
        for script in scripts {
            let scenario = interpret(&catalog, "case", script).await.unwrap();
            assert_eq!(profile.cannot_run(&scenario), None);
        }
    }
}

/// Otherwise shrinking could go round in circles until its reruns were used up.
#[test]
fn any_row_of_changes_ends_at_the_plainest_sketch() {
    let abilities = abilities("reference");
    let plainest = Sketch {
        is_live: false,
        steps: vec![Step::of(Vec::new())],
    };
    for (index, mut sketch) in generate::sketches(&abilities, 5).take(200).enumerate() {
        for change in 0.. {
            assert!(change < 500, "{sketch:?}");
            let mut smaller = smaller::sketches(&sketch, &abilities);
            if smaller.is_empty() {
                break;
            }
            sketch = smaller.swap_remove((index + change) % smaller.len());
        }
        assert_eq!(sketch, plainest);
    }
}
