//! The coverage map, which the checklist and the HTML report both end with.

/// From each reference to a parity document, in order of appearance, to the scenarios that back it.
#[derive(Default)]
pub struct Coverage<'a> {
    pub entries: Vec<Backing<'a>>,
}

/// One reference, and the names of the scenarios that cite it.
pub struct Backing<'a> {
    pub reference: &'a str,
    pub scenarios: Vec<&'a str>,
}

impl<'a> Coverage<'a> {
    pub fn add(&mut self, scenario: &'a str, references: &'a [String]) {
        for reference in references {
            let mut entries = self.entries.iter_mut();
            match entries.find(|entry| entry.reference == reference) {
                Some(entry) if entry.scenarios.contains(&scenario) => {}
                Some(entry) => entry.scenarios.push(scenario),
                None => self.entries.push(Backing {
                    reference,
                    scenarios: vec![scenario],
                }),
            }
        }
    }
}
