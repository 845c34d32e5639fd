// Finds operators by the names that people write.

// What a name may stand for: itself, and the dispatcher's spelling of a name from Python or C++.
// It takes all that `respelt` in core/opname.py does, and also a name that is still being typed.
function spellingsOf(text) {
  const name = text
    .replace(/^(?:torch\._?ops|exir_ops\.edge|executorch\.exir\.dialects\.edge\._ops)\./, "")
    .replace(/^(?:(?:at|torch)::(?:native::)?|torch\.(?:nn\.functional\.)?)/, "aten::")
    .replace(/\.default$/, "");
  return [text, name, name.replace(/^(\w+)\./, "$1::"), name.replace(/_outf?$/, ".out")].filter(Boolean);
}

const nodeNamed = (text) => spellingsOf(text).map((name) => named.get(name)).find(Boolean);
const wordsOf = (search) => search.toLowerCase().split(/\s+/).filter(Boolean);

// Those with all the words of a search in their name, in the order given.
function matching(candidates, search) {
  const words = wordsOf(search).map(spellingsOf);
  const has = (name) => words.every((spellings) => spellings.some((word) => name.includes(word)));
  return candidates.filter((node) => has(node.name.toLowerCase()));
}

// Exact matches, those that are but for their namespace, their overloads, and then the others.
function bestFirst(matches, search) {
  const wanted = spellingsOf(search.trim().toLowerCase());
  const rankOf = (node) => {
    const names = [node.name, withoutNamespace(node.name)].map((name) => name.toLowerCase());
    const exact = names.findIndex((name) => wanted.includes(name));
    if (exact >= 0) return exact;
    return names.some((name) => wanted.some((each) => name.startsWith(`${each}.`))) ? 2 : 3;
  };
  const ranks = new Map(matches.map((node) => [node, rankOf(node)]));
  return [...matches].sort((a, b) => ranks.get(a) - ranks.get(b));
}
