// A document as it looks, with marks on it: pictures of its pages, or else its text.
//
// A source is {text}, or {pages, picture(number), words(number)}. A mark is {start, end, boxes, kind, current}.
// With `onPick`, a click or a drag over words gives {start, end}. Offsets are in code points.

const percent = (share) => `${100 * share}%`;

// Pages are shown with their text upright.
function upright({ left, top, right, bottom }, angle) {
  for (let turned = 0; turned < angle; turned += 90) [left, top, right, bottom] = [top, 1 - right, bottom, 1 - left];
  return { left, top, right, bottom };
}

function markElement({ kind, current }, ...text) {
  return element("mark", { className: kind ?? "", "aria-current": Boolean(current) }, ...text);
}

class PageView {
  #marks = new Map(); // by page
  #words = new Map(); // of the pages that are near the screen
  #anchor = null;

  constructor(root, source, onPick) {
    Object.assign(this, { root, source, onPick });
    this.pages = source.pages.map((page, index) => this.#newPage(page, index + 1));
    root.replaceChildren(...this.pages);
    const follow = ({ target, isIntersecting }) => (isIntersecting ? this.#load(target) : this.#unload(target));
    this.observer = new IntersectionObserver((changes) => changes.forEach(follow), { root, rootMargin: "150% 0px" });
    for (const page of this.pages) this.observer.observe(page);
    if (!onPick) return;
    root.onpointerdown = (event) => this.#press(event);
    root.onpointermove = (event) => this.#preview(this.#wordAt(event));
    root.onpointerup = (event) => this.#release(event);
    root.onpointercancel = root.onpointerleave = () => this.#preview(this.#anchor = null);
    root.onmousedown = (event) => { if (event.target !== root) event.preventDefault(); }; // the focus stays on the field
  }

  close() {
    this.observer.disconnect();
    for (const page of this.pages) this.#unload(page);
  }

  #newPage({ width, height, angle = 0 }, number) {
    const page = element("div", { className: "page", number, angle, role: "group", "aria-label": `Page ${number}` });
    const shape = angle % 180 ? height / width : width / height;
    page.style.aspectRatio = shape;
    page.style.setProperty("--widest", `${Math.min(80, Math.max(26, 84 * shape))}rem`); // a receipt need not fill the screen
    return page;
  }

  async #load(page) {
    const picture = page.picture = element("img", { alt: "", draggable: false });
    page.replaceChildren(picture);
    this.#draw(page);
    try {
      const [drawn, words] = await Promise.all([this.source.picture(page.number), this.source.words?.(page.number)]);
      if (page.picture !== picture) return;
      picture.src = URL.createObjectURL(drawn);
      this.#words.set(page, (words ?? []).map((word) => ({ ...word, ...upright(word, page.angle) })));
      page.append(element("p", { className: "unseen" }, words?.map((word) => word.text).join(" ")));
    } catch (error) {
      const again = button("Try again", () => this.#load(page));
      if (page.picture === picture) page.append(element("p", { className: "warning" }, `${causeOf(error)} `, again));
    }
  }

  #unload(page) {
    URL.revokeObjectURL(page.picture?.src);
    page.picture = null;
    page.replaceChildren();
    this.#words.delete(page);
  }

  #placed(mark, { left, top, right, bottom }) {
    const made = markElement(mark);
    Object.assign(made.style, { left: percent(left), top: percent(top), width: percent(right - left), height: percent(bottom - top) });
    return made;
  }

  #draw(page) {
    for (const old of page.querySelectorAll("mark:not(.picking)")) old.remove();
    for (const [mark, box] of this.#marks.get(page.number) ?? []) page.append(this.#placed(mark, upright(box, page.angle)));
  }

  mark(marks) {
    this.#marks = Map.groupBy(marks.flatMap((mark) => (mark.boxes ?? []).map((box) => [mark, box])), ([, box]) => box.page);
    for (const page of this.pages) if (page.picture) this.#draw(page);
  }

  // Where it stands on the screen.
  rectOf({ boxes: [box] = [] }) {
    const page = this.pages[box?.page - 1];
    if (!page) return null;
    const [{ left, top, right, bottom }, { x, y, width, height }] = [upright(box, page.angle), page.getBoundingClientRect()];
    return new DOMRect(x + left * width, y + top * height, (right - left) * width, (bottom - top) * height);
  }

  // A drag may begin beside its first word, and end beside its last.
  #wordAt({ clientX, clientY }, reach = this.#anchor ? Infinity : 5) {
    let nearest = null;
    for (const [page, words] of this.#words) {
      const { x, y, width, height } = page.getBoundingClientRect();
      for (const word of words) {
        const across = Math.max(x + word.left * width - clientX, clientX - x - word.right * width, 0);
        const down = Math.max(y + word.top * height - clientY, clientY - y - word.bottom * height, 0);
        // Lines that are set closely overlap, so the middle of each settles a tie.
        const distance = across + 3 * down + Math.abs(y + height * (word.top + word.bottom) / 2 - clientY) / 100;
        if (distance < reach) [reach, nearest] = [distance, word];
      }
    }
    return nearest;
  }

  #spanTo(word) {
    const first = this.#anchor?.word ?? word;
    return { start: Math.min(first.start, word.start), end: Math.max(first.end, word.end) };
  }

  #preview(word) {
    for (const old of this.root.querySelectorAll("mark.picking")) old.remove();
    const { start, end } = word ? this.#spanTo(word) : {};
    for (const [page, words] of this.#words) {
      page.classList.toggle("on-word", Boolean(word));
      page.append(...words.filter((each) => each.start < end && start < each.end).map((each) => this.#placed({ kind: "picking" }, each)));
    }
  }

  #press(event) {
    const word = event.button === 0 && event.target !== this.root && !event.target.closest("button") && this.#wordAt(event, 60);
    if (!word) return;
    this.#anchor = { word, isOnIt: word === this.#wordAt(event, 5), x: event.clientX, y: event.clientY };
    this.root.setPointerCapture(event.pointerId);
  }

  #release(event) {
    const anchor = this.#anchor;
    if (!anchor) return;
    const isDrag = Math.hypot(event.clientX - anchor.x, event.clientY - anchor.y) > 5;
    const span = this.#spanTo((isDrag && this.#wordAt(event)) || anchor.word);
    this.#preview(this.#anchor = null);
    if (isDrag || anchor.isOnIt) this.onPick(span, event);
  }
}

class TextView {
  #marked = new Set();

  // In blocks of some lines, so that a new mark in a long text changes only its own.
  constructor(root, { text }, onPick) {
    let start = 0;
    this.blocks = (text.match(/[^]{1,4000}[^\n]*\n?/gu) ?? []).map((words) => {
      const block = element("div", { words, start, end: start + [...words].length }, words);
      start = block.end;
      return block;
    });
    const className = `sheet text ${/^\|.*\|$/m.test(text) ? "tabular" : ""}`;
    const sheet = element("div", { className, dir: "auto" });
    for (const block of this.blocks) sheet.append(block);
    root.replaceChildren(sheet);
    if (!onPick) return;
    root.onpointerdown = (press) => {
      if (press.button !== 0 || press.target === root) return;
      addEventListener("pointerup", (event) => {
        const span = this.#selected() ?? this.#wordAt(event);
        getSelection().removeAllRanges();
        if (span) onPick(span, event);
      }, { once: true });
    };
  }

  close() {}

  mark(marks) {
    const before = this.#marked;
    this.#marked = new Set();
    for (const block of this.blocks) {
      const own = marks.filter(({ start, end }) => start < block.end && block.start < end);
      if (own.length) this.#marked.add(block);
      if (own.length || before.has(block)) this.#draw(block, own);
    }
  }

  // Where marks overlap, the last one shows.
  #draw(block, marks) {
    const inside = marks.flatMap(({ start, end }) => [start, end]).filter((at) => block.start < at && at < block.end);
    const edges = [...new Set([block.start, ...inside, block.end])].sort((a, b) => a - b);
    let units = 0;
    block.replaceChildren(...edges.slice(1).map((end, index) => {
      const [start, from] = [edges[index], units];
      const words = block.words.slice(from, units = unitsAfter(block.words, end - start, units));
      const mark = marks.findLast((each) => each.start <= start && end <= each.end);
      return mark ? Object.assign(markElement(mark, words), { start }) : words;
    }));
  }

  rectOf({ start, end }) {
    const marks = [...this.#marked].flatMap((block) => [...block.children]);
    return marks.find((mark) => start <= mark.start && mark.start < end)?.getClientRects()[0];
  }

  #offsetAt(node, units) {
    const block = this.blocks.find((each) => each.contains(node));
    if (!block) return null;
    const before = new Range();
    before.setStart(block, 0);
    before.setEnd(node, units);
    return block.start + [...before.toString()].length;
  }

  #selected() {
    const selection = getSelection();
    if (!selection.toString().trim()) return null;
    const { startContainer, startOffset, endContainer, endOffset } = selection.getRangeAt(0);
    const [start, end] = [this.#offsetAt(startContainer, startOffset), this.#offsetAt(endContainer, endOffset)];
    if (start === null || end === null) return null;
    // A drag seldom ends exactly on a word's edge. Scripts without spaces are taken as they were picked.
    const word = /(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}])[\p{L}\p{N}\p{M}]/u;
    return { start: this.#runAround(start, word)?.start ?? start, end: this.#runAround(end - 1, word)?.end ?? end };
  }

  // The run of such characters that holds an offset.
  #runAround(offset, pattern) {
    const block = this.blocks.find(({ start, end }) => start <= offset && offset < end);
    const characters = [...block?.words ?? ""];
    let [start, end] = [offset - block?.start, offset - block?.start];
    while (pattern.test(characters[end] ?? "")) end++;
    if (start === end || !block) return null;
    while (pattern.test(characters[start - 1] ?? "")) start--;
    return { start: block.start + start, end: block.start + end };
  }

  #wordAt({ clientX, clientY }) {
    const caret = document.caretPositionFromPoint(clientX, clientY);
    const [at, rect] = caret ? [this.#offsetAt(caret.offsetNode, caret.offset), caret.getClientRect()] : [null];
    if (at === null || !rect || Math.abs(rect.x - clientX) > rect.height || clientY < rect.top - 6 || clientY > rect.bottom + 6) return null;
    return this.#runAround(at, /[^\s|]/u) ?? this.#runAround(at - 1, /[^\s|]/u);
  }
}

class Viewer {
  #view = null;
  #zoom = 1;

  constructor(root, onPick) {
    Object.assign(this, { root, onPick });
    root.classList.add("viewer");
  }

  // With no source, it shows the given elements.
  show(source, ...instead) {
    const { root } = this;
    this.#view?.close();
    root.onpointerdown = root.onpointermove = root.onpointerup = root.onpointercancel = root.onpointerleave = root.onmousedown = null;
    root.replaceChildren(...instead);
    this.#view = source && new (source.pages ? PageView : TextView)(root, source, this.onPick);
    root.scrollTo(0, 0);
  }

  mark(marks) {
    this.#view?.mark(marks.toSorted((a, b) => Boolean(a.current) - Boolean(b.current)));
  }

  // It scrolls only if the place is not well in view, so that the page stays still where it can.
  reveal(place) {
    const [rect, frame] = [this.#view?.rectOf(place), this.root.getBoundingClientRect()];
    if (!rect) return;
    const margin = frame.height / 10;
    if (rect.top < frame.top + margin || rect.bottom > frame.bottom - margin) this.root.scrollTop += rect.top - frame.top - frame.height / 3;
    if (rect.left < frame.left || rect.right > frame.right) this.root.scrollLeft += rect.left - frame.left - frame.width / 4;
  }

  zoom(factor) {
    const { root } = this;
    const middle = (root.scrollTop + root.clientHeight / 2) / root.scrollHeight;
    root.style.setProperty("--zoom", this.#zoom = Math.min(4, Math.max(0.4, this.#zoom * factor)));
    root.scrollTo((root.scrollWidth - root.clientWidth) / 2, middle * root.scrollHeight - root.clientHeight / 2);
  }
}
