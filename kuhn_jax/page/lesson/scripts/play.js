// Hands against the stored strategy. Winnings = what the seats are worth − mistakes + luck.

import { card, cardBack } from "cards.js";
import { button, html, menu, show, table } from "dom.js";
import { amount, percent, signed } from "numbers.js";
import { CHANCE, TERMINAL } from "tree.js";
import { capitalized, last, listing } from "words.js";

/** A random child of a node. */
function draw(tree, node) {
  const possible = tree.below(node).filter((child) => tree.probability[child] > 0);
  let left = Math.random();
  for (const child of possible) {
    left -= tree.probability[child];
    if (left < 0) return child;
  }
  return last(possible);
}

function scoreTable(total, { unit, onePlay }) {
  const rows = [
    ["What your seats are worth", signed(total.seats)],
    ["Skill: your mistakes", signed(-total.mistakes)],
    ["Luck", signed(total.won - total.seats + total.mistakes)],
  ];
  const header = [`${capitalized(onePlay)}s played: ${total.hands}`, unit];
  return table(header, rows, [["Your winnings", signed(total.won)]]);
}

/** Each player's card, and any on the board. The others' lie face down until the hand is over. */
function cardsOnTable({ tree, players }, node, seat) {
  const place = (caption, drawn) => html("figure", {}, drawn, html("figcaption", {}, caption));
  const isOver = tree.player[node] === TERMINAL;
  const held = tree.hands(node).map((hand, player) => {
    const drawn = player === seat || isOver ? card(tree.deal.faces[hand]) : cardBack();
    return place(player === seat ? "You" : capitalized(players[player]), drawn);
  });
  const board = tree
    .path(node)
    .slice(players.length)
    .filter((step) => tree.mover(step) === CHANCE);
  return [held, board.map((step) => place("Board", card(tree.moveName(step))))];
}

/** What was hidden during a hand that has ended: whose card was whose, and who bluffed. */
function revelations({ tree, players }, node, seat) {
  const told = [];
  if (tree.deal) {
    const holder = (player) => (player === seat ? "you" : players[player]);
    const held = tree.hands(node).map((hand, p) => `${holder(p)} held ${tree.deal.names[hand]}`);
    told.push(`${capitalized(listing(held))}.`);
  } else {
    told.push(`The whole game: ${tree.history(node)}.`);
  }
  for (const step of tree.path(node).filter((own) => tree.bluffs.includes(own))) {
    const bluffer = tree.mover(step);
    const whose = bluffer === seat ? "Your" : `${capitalized(players[bluffer])}'s`;
    told.push(html("mark", {}, `${whose} “${tree.moveName(step)}” was a bluff.`));
  }
  return told;
}

/** What a choice cost, and how the stored strategy plays there. */
function review({ tree, unit, answer }, node, action) {
  const { costs } = tree.infosetAt(node);
  const mix = tree
    .below(node)
    .filter((child, own) => tree.probability[child] > 5e-4 && costs[own] === 0)
    .map((child) => `${tree.moveName(child)} (${percent(tree.probability[child])})`);
  const mistake = `That mistake costs ${amount(costs[action])} ${unit}.`;
  const isUsual = tree.probability[tree.below(node)[action]] > 5e-4;
  const fine = isUsual ? "That is no mistake." : "Against this play, that loses nothing.";
  return [
    costs[action] > 0 ? html("span", { class: "warning" }, mistake) : fine,
    mix.length > 0 && ` The ${answer} plays ${listing(mix, "or")}.`,
  ];
}

export function playView(view, data) {
  const { tree, unit, onePlay, players } = data;
  const seats = tree.infosets.flatMap((own, player) => (own.length ? player : []));
  const locked = new Set(tree.locked);
  const cards = html("div", { class: "cards" });
  const log = html("ul", { class: "log", "aria-live": "polite" });
  const choices = html("div", { class: "controls choices" });
  const score = html("div");
  const total = { hands: 0, won: 0, seats: 0, mistakes: 0 };
  let keptSeat = null;
  let seat = 0;
  let mistakes = 0; // They join the total only when the hand is over.

  const say = (...words) => log.append(html("li", {}, words));

  function offer(buttons) {
    const hadFocus = choices.contains(document.activeElement);
    show(choices, buttons);
    if (hadFocus) buttons[0].focus();
  }

  function deal() {
    seat = keptSeat ?? seats[total.hands % seats.length];
    mistakes = 0;
    show(log);
    say(html("b", {}, `${capitalized(onePlay)} ${total.hands + 1}: you are ${players[seat]}.`));
    playFrom(0);
  }

  /** Make everyone else's moves, up to the reader's next choice or the end. */
  function playFrom(start) {
    let node = start;
    while (tree.player[node] !== TERMINAL && (tree.player[node] !== seat || locked.has(node))) {
      const mover = tree.player[node];
      node = draw(tree, node);
      if (mover === seat) {
        say(`The lock plays for you: ${tree.moveName(node)}.`);
      } else if (tree.deal && mover !== CHANCE) {
        say(`${capitalized(players[mover])}: ${tree.moveName(node)}.`);
      }
    }
    if (tree.deal) show(cards, cardsOnTable(data, node, seat));
    if (tree.player[node] === TERMINAL) finish(node);
    else ask(node);
  }

  function ask(node) {
    const pot = tree.pot && ` The pot is ${amount(tree.pot[node])}.`;
    say(`Your turn, ${tree.infosetAt(node).situation}.`, pot);
    const choice = (child, action) =>
      button(tree.moveName(child), () => {
        mistakes += tree.infosetAt(node).costs[action];
        say(`You: ${tree.moveName(child)}. `, review(data, node, action));
        playFrom(child);
      });
    offer(tree.below(node).map(choice));
  }

  function finish(node) {
    const won = tree.values[seat][node];
    for (const sentence of revelations(data, node, seat)) say(sentence);
    const units = Math.abs(won) === 1 ? unit.replace(/s$/, "") : unit;
    say(html("b", {}, `You get ${signed(won)} ${units}.`));
    total.hands += 1;
    total.won += won;
    total.seats += tree.values[seat][0];
    total.mistakes += mistakes;
    show(score, scoreTable(total, data));
    offer([button(`Next ${onePlay}`, deal)]);
  }

  function keepSeat(chosen) {
    keptSeat = chosen === 0 ? null : seats[chosen - 1];
  }

  const names = ["each in turn", ...seats.map((player) => players[player])];
  const label = `Your seat, from the next ${onePlay}`;
  const chooser = seats.length > 1 && menu(label, names, 0, keepSeat);
  show(view, chooser, html("div", { class: "pair" }, html("div", {}, cards, log, choices), score));
  show(score, scoreTable(total, data));
  deal();
}
