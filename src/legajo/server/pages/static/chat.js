// The server answers a question with lines of JSON. Their `html` comes from its templates, already escaped.
const form = document.querySelector(".composer");
const { question, state } = form.elements;
const button = form.querySelector("button");
const template = document.querySelector("#turn");

async function* linesOf(response) {
  if (!response.headers.get("content-type")?.includes("ndjson")) throw new Error(template.dataset.failure);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    yield* lines.map((line) => JSON.parse(line));
  }
}

function openTurn(text) {
  const turn = template.content.firstElementChild.cloneNode(true);
  turn.querySelector(".question").textContent = text;
  document.querySelector("#turns > .empty")?.remove();
  document.querySelector("#turns").append(turn);
  turn.scrollIntoView({ block: "start" });
  return turn;
}

async function follow(response, turn) {
  const answer = turn.querySelector(".answer");
  for await (const line of linesOf(response)) {
    if (line.type === "error") throw new Error(line.text);
    if (line.type === "text") answer.append(line.text);
    if (line.type === "step") turn.querySelector(".steps-taken").insertAdjacentHTML("beforeend", line.html);
    if (line.type === "answer") {
      answer.classList.remove("text");
      answer.innerHTML = line.html;
      document.querySelector("#sources").innerHTML = line.sources;
      state.value = line.state;
      return;
    }
  }
  throw new Error(template.dataset.failure);
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (button.disabled) return;
  const [asked, body] = [question.value, new URLSearchParams(new FormData(form))];
  const turn = openTurn(asked);
  question.value = "";
  button.disabled = true;
  try {
    await follow(await fetch(form.action, { method: "POST", body }), turn);
  } catch (error) {
    const alert = turn.querySelector("[role=alert]");
    alert.textContent = error instanceof TypeError ? template.dataset.failure : error.message;
    alert.hidden = false;
    question.value ||= asked;
  } finally {
    turn.querySelector("[aria-busy]").setAttribute("aria-busy", "false");
    button.disabled = false;
  }
});

question.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  form.requestSubmit();
});

// Some browsers restore a hidden field on reload, though the turns are gone.
state.value = "";
