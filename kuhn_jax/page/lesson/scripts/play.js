// Hands against the stored strategy. Winnings = what the seats are worth − mistakes + luck.

import { button, html, menu, show, table } from "dom.js";
import { amount, percent, signed } from "numbers.js";
import { CHANCE, TERMINAL } from "tree.js";

function sample(tree, node) {
  const possible = tree.below(node).filter((child) => tree.probability[child] > 0);
  let left = Math.random();
  const passes = (child) => {
    left -= tree.probability[child];
    return left < 0;
  };
  return possible.find(passes) ?? possible.at(-1);
}

export function playView(view, { tree, unit }) {
  const seats = tree.infosets.flatMap((own, player) => (own.length ? player : []));
  const locked = new Set(tree.locked);
  const log = html("ul", { class: "log", "aria-live": "polite" });
  const [choices, score] = [html("div", { class: "controls choices" }), html("div")];
  const total = { hands: 0, won: 0, par: 0, cost: 0 };
  let [kept, seat, cost] = [null, 0, 0];
  const say = (...words) => log.append(html("li", {}, words));

  function offer(buttons) {
    const hadFocus = choices.contains(document.activeElement);
    show(choices, buttons);
    if (hadFocus) buttons[0].focus();
  }

  function deal() {
    [seat, cost] = [kept ?? seats[total.hands % seats.length], 0];
    show(log);
    say(html("b", {}, `Hand ${total.hands + 1}: you are player ${seat}.`));
    goOn(0);
  }

  function goOn(from) {
    let node = from;
    while (tree.player[node] !== TERMINAL && (tree.player[node] !== seat || locked.has(node))) {
      const mover = tree.player[node];
      node = sample(tree, node);
      if (mover === seat) say(`The lock plays for you: ${tree.moveName(node)}.`);
      else if (tree.hands && mover !== CHANCE) say(`Player ${mover}: ${tree.moveName(node)}.`);
    }
    if (tree.player[node] === TERMINAL) return finish(node);
    const pot = tree.pot ? ` The pot is ${amount(tree.pot[node])}.` : "";
    say("You see ", html("b", {}, tree.infosets[seat][tree.infoset[node]]), `.${pot}`);
    offer(tree.below(node).map((child, k) => button(tree.moveName(child), () => decide(node, k))));
  }

  function decide(node, action) {
    const [options, worth] = [tree.below(node), tree.worth(seat, tree.infoset[node])];
    const loss = Math.max(...worth) - worth[action];
    const played = options.filter((child) => tree.probability[child] > 5e-4);
    const mix = played.map(
      (child) => `${tree.moveName(child)} (${percent(tree.probability[child])})`,
    );
    const verdict =
      amount(loss) === "0"
        ? "That costs nothing."
        : html("span", { class: "warning" }, `That mistake costs ${amount(loss)} ${unit}.`);
    cost += loss;
    say(
      `You: ${tree.moveName(options[action])}. `,
      verdict,
      ` The ${view.dataset.answer} plays ${mix.join(" or ")}.`,
    );
    goOn(options[action]);
  }

  function finish(node) {
    const won = tree.values[seat][node];
    const history = tree.path(node).map(tree.moveName).join(", ");
    say(
      html("b", {}, `You get ${signed(won)} ${unit}.`),
      ` The whole hand, deal first: ${history}.`,
    );
    total.hands += 1;
    total.won += won;
    total.par += tree.values[seat][0];
    total.cost += cost;
    showScore();
    offer([button("Next hand", deal)]);
  }

  function showScore() {
    const rows = [
      ["What your seats are worth", signed(total.par)],
      ["Skill: your mistakes", signed(-total.cost)],
      ["Luck", signed(total.won - total.par + total.cost)],
    ];
    show(
      score,
      table([`Hands played: ${total.hands}`, unit], rows, [["Your winnings", signed(total.won)]]),
    );
  }

  const names = ["each in turn", ...seats.map((player) => `player ${player}`)];
  const keep = (k) => {
    kept = k ? seats[k - 1] : null;
  };
  const chooser = seats.length > 1 && menu("Your seat, from the next hand", names, 0, keep);
  show(view, chooser, html("div", { class: "pair" }, html("div", {}, log, choices), score));
  showScore();
  deal();
}
