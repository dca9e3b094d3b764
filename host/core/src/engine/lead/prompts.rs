//! What a planner's lead is told.
//!
//! These words go into the hashes of requests. Changing them after a release raises
//! [`TeamFingerprint::REVISION`](crate::journal::TeamFingerprint::REVISION).

use crate::types::{Content, MemberInfo};

const ROLE: &str = "You lead a team that works on the user's latest request. You have no tools. You \
plan the work, give one step at a time to a member, and judge what comes back. The members are:";

pub(super) const FACTS: &str = "Before any work starts, take stock. List briefly what the request \
states, what has to be found out and where, and what has to be calculated or decided. Mark anything \
that you only remember or assume as unchecked. Do not write a plan or an answer yet.";

pub(super) const PLAN: &str = "Now write the plan as a short numbered list. For each step, name the \
member who suits it and the result that it should give. Leave out members who are not needed.";

pub(super) const NEW_FACTS: &str = "The work has stalled, and will start over. The messages since \
your last plan will be discarded, so write the list of facts again in full. Keep every result that is \
still of use, with its exact values and file names. Correct what proved wrong, and say what is still \
unknown. Do not write a plan yet.";

pub(super) const NEW_PLAN: &str = "Say in a sentence why the last plan failed. Then write a plan that \
takes another way, as a short numbered list with a member for each step. Do not repeat finished work.";

pub(super) const ANSWER: &str = "The work is finished. Write the answer to the user's request. The \
user may read nothing else, so make it complete, and claim only what the work has shown.";

pub(super) const PARTIAL_ANSWER: &str = "No more steps can be taken. Write the best answer to the \
user's request that the work so far supports, and say plainly what is unfinished or unchecked.";

const REVIEW: &str = r#"Review the work since your plan. Reply with one JSON object and nothing else. Give a short reason before each answer:

{
  "is_request_satisfied": {"reason": "...", "answer": true only if all of the request has been carried out, otherwise false},
  "is_in_loop": {"reason": "...", "answer": true if the same steps or replies keep coming back, otherwise false},
  "is_progress_being_made": {"reason": "...", "answer": true if the last step helped or no step has been taken yet, otherwise false},
  "next_speaker": {"reason": "...", "answer": "the name of the member who takes the next step"},
  "instruction_or_question": {"reason": "...", "answer": "that step, addressed to that member, with all that it needs"}
}"#;

/// `instructions` are those that the team's author gave the lead.
pub(super) fn system<'a>(
    members: impl Iterator<Item = &'a MemberInfo>,
    instructions: &str,
) -> String {
    let lines: Vec<_> = members.map(describe).collect();
    format!("{ROLE}\n\n{}\n\n{instructions}", lines.join("\n")).trim_end().into()
}

fn describe(member: &MemberInfo) -> String {
    let words: Vec<_> = member.description().split_whitespace().collect();
    if words.is_empty() {
        return format!("- {}", member.name());
    }
    format!("- {}: {}", member.name(), words.join(" "))
}

pub(super) fn review(members: &[&str]) -> String {
    format!("{REVIEW}\n\nThe next speaker must be one of: {}.", members.join(", "))
}

pub(super) fn repair(reasons: &str) -> String {
    format!("That cannot be used: {reasons}. Reply again, with the whole JSON object alone.")
}

pub(super) fn revision(objection: &Content) -> String {
    format!(
        "The user did not approve that plan, and said:\n\n{objection}\n\nWrite the whole plan \
         again, and put what the user asks for into its steps."
    )
}

/// The message from which the members work.
pub(super) fn plan_message(facts: &Content, plan: &Content) -> String {
    format!("Facts:\n{}\n\nPlan:\n{}", facts.text().trim(), plan.text().trim())
}
