// The fields, and documents as the server has them: loading one, and having the next ready.

const review = {
  fields: new Map(),
  version: null, // of the fields
  open: null, // the document on the screen
  ahead: null, // a promise of the next
  trail: [], // the ids of those before it
  forward: [], // and of those that were left by going back
};

async function api(path, method, body, signal) {
  return (await call(`api/${path}`, { method, body: body && JSON.stringify(body), signal })).json();
}

function useFields({ version, fields }) {
  review.version = version;
  review.fields = new Map(fields.map(([name, field]) => [name, wholeField(field)]));
}

// A plain object would take a field named `constructor` for one that it has.
const byName = (object) => new Map(Object.entries(object ?? {}));

async function loadDocument(id, signal) {
  const found = await api(`files/${id}`, "GET", null, signal);
  if (!found.version) return found; // it cannot be read
  if (found.fields !== review.version) useFields(await api("fields"));
  const [path, early] = [`files/${id}/${found.version}`, new Map()];
  const fetched = (kind, number, read) => {
    const kept = early.get(`${kind} ${number}`);
    early.delete(`${kind} ${number}`);
    return kept ?? call(`api/${path}/${kind}/${number}`).then(read);
  };
  const source = found.pages && {
    pages: found.pages,
    picture: (number) => fetched("pages", number, (reply) => reply.blob()),
    words: (number) => fetched("words", number, (reply) => reply.json()),
  };
  // Starts on a page before the viewer asks for it.
  const fetchEarly = (number) => {
    for (const [kind, coming] of source ? [["pages", source.picture(number)], ["words", source.words(number)]] : []) {
      early.set(`${kind} ${number}`, coming);
      coming.catch(() => early.delete(`${kind} ${number}`));
    }
  };
  const cells = { cells: byName(found.cells), earlier: byName(found.earlier), suggestions: new Map() };
  return { ...found, ...cells, path, source: source ?? { text: found.text }, fetchEarly };
}

// What has been shown stays, even if a newer model has answered since.
async function loadSuggestions(file, signal, { wait = true } = {}) {
  const found = byName(await api(`${file.path}/suggestions${wait ? "" : "?wait=no"}`, "GET", null, signal));
  file.suggestions = new Map([...found, ...file.suggestions]);
}

const labelsOf = (file, name) => file.cells.get(name)?.labels ?? file.suggestions.get(name)?.labels;
const isChecked = (file, name) => Boolean(file.cells.get(name)?.labels);
const uncheckedIn = (file) => [...review.fields.keys()].filter((name) => !isChecked(file, name));

// Resolves to null if no other is left. Only its first page is kept: its cells are asked for again when it opens.
async function loadNext(besides) {
  const entry = await api("next", "POST", { besides });
  if (!entry) return null;
  const loading = new AbortController();
  const early = loadDocument(entry.id, loading.signal).then((file) => (file.fetchEarly?.(1), file), () => null);
  return { id: entry.id, early, loading };
}

function lookAhead() {
  review.ahead ??= loadNext(review.open?.id).catch(() => null);
}
