const $ = (selector) => document.querySelector(selector);
const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};

// Each switch shows the elements whose data attribute of the same name has its value.
const switches = [...document.querySelectorAll("select")];
function applySwitches() {
  for (const element of document.querySelectorAll(switches.map(({ name }) => `[data-${name}]`).join())) {
    element.hidden = switches.some(({ name, value }) => name in element.dataset && element.dataset[name] !== value);
  }
}
document.addEventListener("change", applySwitches);
applySwitches();

let unpacked;
function data() {
  const unpack = () => {
    const bytes = Uint8Array.from(atob($("#data").textContent), (character) => character.charCodeAt(0));
    return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  };
  return (unpacked ??= unpack());
}

function showMove(run, source, button) {
  const [prompt, replies] = run.moves[source];
  const title = (index) => (index < replies.length - 1 ? "unreadable, asked again" : run.sampled ? "" : "probabilities");
  $("#replies").replaceChildren(...replies.map((text, index) => make("pre", { title: title(index) }, text)));
  $("#prompt").replaceChildren(
    ...run.prompts[prompt].map(([role, lines]) => make("pre", { title: role }, lines.map((id) => run.lines[id]).join("\n"))),
  );
  $("#games .chosen")?.classList.remove("chosen");
  button.classList.add("chosen");
  $("#move").hidden = false;
}

function gameRow(run, [name, sides, sources, complete]) {
  const buttons = sources.map((source, round) => {
    const letters = sides.map(([played, meant]) =>
      make("span", { className: played[round] }, played[round] + (played[round] === meant[round] ? "" : "*")),
    );
    const button = make("button", { title: `Round ${round + 1}` }, ...letters);
    button.onclick = () => showMove(run, source, button);
    return button;
  });
  return make("div", {}, make("span", {}, name), ...buttons, complete ? "" : " incomplete");
}

for (const button of document.querySelectorAll("button[data-opponent]")) {
  button.onclick = async () => {
    const { model, variant } = button.closest("[data-model]").dataset;
    const { condition, opponent } = button.dataset;
    const run = (await data())[model];
    $("dialog h3").textContent = `${model}: ${condition} against ${opponent}`;
    $("#most").textContent = run.most;
    $("#games").replaceChildren(...run.cells[variant][condition][opponent].map((game) => gameRow(run, game)));
    $("#move").hidden = true;
    $("dialog").showModal();
  };
}
