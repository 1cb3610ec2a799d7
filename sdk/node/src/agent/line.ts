/** Its place in the one Line that it can be in. */
export interface Linked<Member> {
  previous: Member | undefined;
  next: Member | undefined;
}

/**
 * A set in the order of joining, for members that come and go with every step. The tables that a Set outgrows would keep
 * them alive until a full collection.
 */
export class Line<Member extends Linked<Member>> {
  size = 0;
  #first: Member | undefined;
  #last: Member | undefined;

  add(member: Member): void {
    if (this.#has(member)) return;
    member.previous = this.#last;
    if (this.#last) this.#last.next = member;
    else this.#first = member;
    this.#last = member;
    this.size++;
  }

  delete(member: Member): void {
    if (!this.#has(member)) return;
    const { previous, next } = member;
    if (previous) previous.next = next;
    else this.#first = next;
    if (next) next.previous = previous;
    else this.#last = previous;
    member.previous = member.next = undefined;
    this.size--;
  }

  clear(): void {
    while (this.#first) this.delete(this.#first);
  }

  /** Those that are in it now, whatever happens to it meanwhile. */
  [Symbol.iterator](): Iterator<Member> {
    const members = [];
    for (let member = this.#first; member; member = member.next) members.push(member);
    return members.values();
  }

  #has(member: Member): boolean {
    return member.previous !== undefined || member === this.#first;
  }
}
