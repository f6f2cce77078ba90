// Gradio runs this with `element`, which holds form.html, and `server`, which has the `ask` of page.py.
// A question is its strings, its method and its struck words. The address has it after a #, which no server is sent.

const byId = (id) => element.querySelector(`#${id}`);
const [form, method, gloss, status, spoken, answers] = ["question", "method", "gloss", "status", "spoken", "answers"].map(byId);
const boxes = [...form.querySelectorAll("textarea")];
const visitor = crypto.getRandomValues(new Uint32Array(4)).join("-");
let asked; // the latest question
let shown; // the one whose answer is on the page
let isAsking = false;
let news = ""; // from the server

const typed = () => boxes.map((box) => box.value);
const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);

function fill(strings) {
  boxes.forEach((box, place) => (box.value = strings[place] ?? ""));
}

// An answer to anything but what stands in the form is dimmed. If its text is another, its words cannot be struck.
function showState() {
  const isEdited = !same(typed(), asked.strings);
  const isOtherText = isEdited || !same(shown?.strings, asked.strings);
  answers.classList.toggle("old", isEdited || shown !== asked);
  answers.inert = isOtherText;
  status.textContent = isEdited ? "The text has changed. Press Enter for its answer." : news;
  gloss.textContent = method.selectedOptions[0].dataset.gloss;
  if (isOtherText) return;
  for (const word of answers.querySelectorAll(".word")) {
    word.ariaPressed = asked.struck.includes(Number(word.dataset.number));
  }
}

function showAnswer(html) {
  const words = () => [...answers.querySelectorAll(".word")];
  const focused = words().indexOf(document.activeElement);
  answers.innerHTML = html;
  spoken.textContent = [...answers.querySelectorAll(".predicted")].map((row) => row.textContent).join(". ");
  words()[focused]?.focus({ preventScroll: true });
}

// The server replies within a moment, with the answer or with how far it is. One call is under way at a time.
async function fetchAnswer() {
  isAsking = true;
  while (shown !== asked) {
    const sent = asked;
    const reply = await server.ask({ ...sent, visitor }).catch(() => null);
    if (sent !== asked) continue;
    if (!reply?.html && !reply?.progress) {
      news = "The app does not answer. Start it again, and press Explain.";
      break;
    }
    news = reply.progress ?? "";
    if (reply.html) {
      showAnswer(reply.html);
      shown = sent;
    }
    showState();
  }
  isAsking = false;
  showState();
}

function ask(struck = [], earlier = null) {
  asked = { strings: typed(), method: method.value, struck, earlier };
  const address = new URLSearchParams(boxes.map((box) => [box.name, box.value]));
  address.set("method", asked.method);
  if (struck.length) address.set("struck", struck.join(" "));
  history.replaceState(history.state, "", `#${address}`);
  news = `Working out ${method.selectedOptions[0].text}…`;
  showState();
  if (!isAsking) fetchAnswer();
}

function askForm() {
  if (same(typed(), asked.strings)) ask(asked.struck, asked.earlier);
  else ask([], shown && { ...shown, earlier: null });
}

function askAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  const hasText = address.has(boxes[0].name);
  if (hasText) fill(boxes.map((box) => address.get(box.name)));
  if ([...method.options].some((option) => option.value === address.get("method"))) method.value = address.get("method");
  ask(hasText ? (address.get("struck")?.match(/\d{1,4}/g) ?? []).map(Number) : []);
}

form.addEventListener("input", showState);
method.addEventListener("change", askForm);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  askForm();
});
form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || !boxes.includes(event.target)) return;
  event.preventDefault();
  askForm();
});
form.addEventListener("click", (event) => {
  if (!event.target.matches(".example")) return;
  fill(JSON.parse(event.target.value));
  ask();
});
answers.addEventListener("click", (event) => {
  const word = event.target.closest(".word");
  if (!word) return;
  const number = Number(word.dataset.number);
  const others = asked.struck.filter((each) => each !== number);
  ask(asked.struck.includes(number) ? others : [...others, number], asked.earlier);
});
addEventListener("hashchange", askAddress);
askAddress();
