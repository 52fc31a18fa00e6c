/** The page on which someone with no account decides one request. */
import { h, icon, pageData, request } from "./dom.js";
import { createForm } from "./forms.js";
import { stringify } from "./json.js";
import { labelOf, renderValue } from "./values.js";

const ICONS = {
  check: "M5 12.5l4.5 4.5L19 7.5",
  cross: "M6 6l12 12M18 6 6 18",
  clock: "M12 7v5l3 2M21 12a9 9 0 1 1-18 0 9 9 0 0 1 18 0",
  pencil: "M4 20h4L19 9a2.8 2.8 0 0 0-4-4L4 16zM13.5 6.5l4 4",
  arrow: "M5 12h14M13 6l6 6-6 6",
};
const CLOSE = "You can close this page.";

/** For each status of a request that this person cannot decide: a tone, an icon, a heading and a sentence. */
const OUTCOMES = {
  approved: () => ["success", "check", "You approved this", `Thank you. Your decision is recorded. ${CLOSE}`],
  rejected: () => ["danger", "cross", "You rejected this", `Thank you. Your decision is recorded. ${CLOSE}`],
  chosen: ({ choice }) => ["accent", "arrow", `You chose “${labelOf(choice)}”`, `Thank you. It is recorded. ${CLOSE}`],
  waiting: ({ missing }) => [
    "success",
    "check",
    "Your approval is recorded",
    `Thank you. It now waits for ${missing === 1 ? "one more person" : `${missing} more people`}. ${CLOSE}`,
  ],
  edited: () => [
    "success",
    "check",
    "Your changes are recorded",
    `Thank you. The others are asked to approve the new version. ${CLOSE}`,
  ],
  replaced: () => [
    "accent",
    "pencil",
    "This request has changed",
    "Someone edited it after this link was sent. If your decision is still needed, a newer email has the new version.",
  ],
  decided: () => [
    "accent",
    "check",
    "This is already decided",
    "Someone else took care of it. There is nothing to do.",
  ],
  expired: () => ["muted", "clock", "The time to decide has passed", "If you need more time, tell whoever asked you."],
  withdrawn: () => ["muted", "cross", "This request was withdrawn", "Your decision is no longer needed. Thank you."],
};

const main = h("main", { class: "page" });

function show(view) {
  main.replaceChildren(...(view.status === "open" ? renderRequest(view.request) : [renderOutcome(view)]));
}

function renderOutcome(view) {
  const [tone, name, heading, text] = OUTCOMES[view.status](view);
  document.title = heading;
  return h(
    "div",
    { class: "card notice outcome" },
    h("span", { class: `seal ${tone}` }, icon(ICONS[name])),
    h("h1", { tabindex: -1 }, heading),
    h("p", {}, text),
  );
}

function renderRequest(asked) {
  const file = ({ $file: id }) => asked.files[id] && { ...asked.files[id], url: `${location.pathname}/files/${id}` };
  const subject = createSubject(asked, { file });
  const context = "show" in asked && section("For reference", renderValue(asked.show, { file }));
  const changes = asked.changes.length > 0 && section("What was changed", renderValue(asked.changes, { file }));
  const header = renderHeader(asked, { file });
  return [header, changes, subject.element, context, renderDecision(asked, subject)].filter(Boolean);
}

function section(title, content, action = null) {
  return h("section", { class: "card" }, h("div", { class: "heading" }, h("h2", {}, title), action), content);
}

function renderHeader({ message, sender, quorum, approvals, is_edited, expires, on_expiry }, options) {
  const isHeadline = message.trim() && message.length <= 140 && !/\n|"\$file"/.test(message.trim());
  const format = new Intl.DateTimeFormat("en", {
    day: "numeric",
    month: "long",
    hour: "numeric",
    minute: "2-digit",
    timeZoneName: "short",
  });
  const otherwise = on_expiry === "approve" ? "approved" : "rejected";
  const facts = [
    is_edited && ["pencil", "Someone has edited this. You see the new version."],
    quorum > 1 && ["check", `${quorum} people must approve. ${approvals || "None"} so far.`],
    expires && ["clock", `Decide by ${format.format(Number(expires) * 1000)}, or it counts as ${otherwise}.`],
  ];
  return h(
    "header",
    {},
    h("p", { class: "from" }, sender ? [h("bdi", {}, sender), " asks for your decision"] : "A request for you"),
    h("h1", { dir: "auto" }, isHeadline ? message : "Please review this"),
    !isHeadline && message.trim() ? renderValue(message, options) : null,
    facts.filter(Boolean).map(([name, text]) => h("p", { class: "fact" }, icon(ICONS[name]), text)),
  );
}

/** The value, with a button to edit it. `changes()` gives `{value}` once it differs, and throws if it is not valid. */
function createSubject({ value, schema, editable }, options) {
  let form = null;
  const body = h("div", {}, renderValue(value, options));
  const caption = h("span", {}, "Edit");
  const toggle = () => {
    form = form
      ? null
      : createForm(schema, value, { ...options, label: Array.isArray(value) ? "Items" : "Your version" });
    body.replaceChildren(form ? form.element : renderValue(value, options));
    caption.textContent = form ? "Discard changes" : "Edit";
    form?.element.querySelector("input, select, textarea")?.focus();
    main.dispatchEvent(new CustomEvent("editing", { detail: Boolean(form) }));
  };
  const button = h("button", { type: "button", class: "button small", onclick: toggle }, icon(ICONS.pencil), caption);
  const changes = () => {
    const edited = form ? form.read() : value;
    return stringify(edited) === stringify(value) ? {} : { value: edited };
  };
  const suggestion = () => ({ suggestion: changes().value }); // only a yes takes an edit, and it must not be lost
  return { element: section("Details", body, editable && button), changes, suggestion };
}

function renderDecision({ choices, invitee, max_comment }, subject) {
  const comment = h("textarea", { id: "comment", rows: 2, maxlength: max_comment, dir: "auto" });
  const problem = h("p", { class: "error", role: "alert" });
  let isSending = false;

  async function decide(readDecision) {
    if (isSending) return;
    setSending(true);
    problem.textContent = "";
    try {
      show(await request(location.pathname, { ...readDecision(), comment: comment.value }));
      scrollTo(0, 0);
      main.querySelector("h1").focus();
    } catch (error) {
      if (error.status === 409) return location.reload(); // which says what became of it
      problem.textContent = error.message;
      setSending(false);
    }
  }

  function setSending(state) {
    isSending = state;
    for (const one of buttons) one.setAttribute("aria-disabled", state); // unlike `disabled`, it keeps the focus
  }

  const button = (style, readDecision, ...children) =>
    h("button", { type: "button", class: `button ${style}`, onclick: () => decide(readDecision) }, children);
  const approve = h("span", {}, "Approve");
  main.addEventListener("editing", ({ detail }) => {
    approve.textContent = detail ? "Approve with changes" : "Approve";
  });
  const buttons = [
    button("primary", () => ({ decision: "approve", ...subject.changes() }), icon(ICONS.check), approve),
    button("danger", () => ({ decision: "reject", ...subject.suggestion() }), icon(ICONS.cross), "Reject"),
    ...choices.map((value) =>
      button("", () => ({ decision: "choose", value, ...subject.suggestion() }), labelOf(value)),
    ),
  ];
  const label = h("label", { for: "comment" }, "Comment", h("span", {}, " (optional)"));
  return section(
    "Your decision",
    h(
      "div",
      { class: "decision" },
      h("div", { class: "field" }, label, comment),
      problem,
      h("div", { class: "choices" }, buttons),
      h(
        "small",
        {},
        "You decide as ",
        h("bdi", {}, invitee),
        ". This link is yours alone, so please do not forward it.",
      ),
    ),
  );
}

document.body.append(main);
show(pageData());
