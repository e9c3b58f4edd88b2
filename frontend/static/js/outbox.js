// Answers that the server has yet to confirm. They outlive a reload and a new sign-in.
// Each has a key of its own, so that two tabs never write over each other's.

export class Outbox {
  constructor(prefix) {
    this.prefix = prefix;
  }

  // A later answer to the same review replaces an earlier one.
  put(answer) {
    localStorage.setItem(this.prefix + answer.id, JSON.stringify({ ...answer, at: Date.now() }));
  }

  get answers() {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(this.prefix));
    return keys.map((key) => JSON.parse(localStorage.getItem(key))).sort((a, b) => a.at - b.at);
  }

  get unsent() {
    return this.answers.filter((answer) => !answer.refusal);
  }

  // Neither of these touches an answer that was replaced while it was on its way.
  remove(answer) {
    if (this.holds(answer)) localStorage.removeItem(this.prefix + answer.id);
  }

  refuse(answer, refusal) {
    if (this.holds(answer)) this.put({ ...answer, refusal });
  }

  holds(answer) {
    return localStorage.getItem(this.prefix + answer.id) === JSON.stringify(answer);
  }
}
