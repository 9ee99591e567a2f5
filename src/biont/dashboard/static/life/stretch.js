// A stretch of one creature's journal, which can grow at either end.

import { get } from "../lib/api.js";

const PAGE = 100;

export class Stretch {
  entries = [];
  loaded = false;
  earlier = false;
  later = false;

  /** `filter` has the words and kinds. `start` is { until } or { before }, or empty for the present. */
  constructor(name, filter = {}, start = {}) {
    Object.assign(this, { name, filter, start });
  }

  #page(query) {
    return get(`creatures/${this.name}/journal`, { ...this.filter, limit: PAGE, ...query });
  }

  /** Fetch the first page; after that, whatever is new, unless this is a stretch of the past. */
  async catchUp() {
    if (this.loaded) {
      if (!this.later) while (await this.goForward()) this.later = false;
      return;
    }
    const { entries, more } = await this.#page(this.start);
    Object.assign(this, { entries, earlier: more, loaded: true });
    if (this.start.until)
      this.later = (await this.#page({ after: entries.at(-1)?.id ?? 0, limit: 1 })).entries.length > 0;
    if (this.start.before) await this.goForward();
  }

  async goForward() {
    const { entries, more } = await this.#page({ after: this.entries.at(-1)?.id ?? 0 });
    const last = this.entries.at(-1)?.id ?? 0;
    this.entries.push(...entries.filter((each) => each.id > last));
    return (this.later = more);
  }

  async goBack() {
    const { entries, more } = await this.#page({ before: this.entries[0].id });
    this.entries.unshift(...entries.filter((each) => each.id < this.entries[0].id));
    this.earlier = more;
  }

  /** A page that is left open for days must not grow for ever. */
  trim() {
    if (this.entries.length <= 6 * PAGE) return;
    this.entries = this.entries.slice(-4 * PAGE);
    this.earlier = true;
  }
}
