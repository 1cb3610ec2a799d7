import { Component, type ReactNode } from "react";
import { Failure } from "../ui/layout";

/** A page that cannot be drawn says why, and leaves the navigation working. */
export class Boundary extends Component<{ children: ReactNode }, { error?: Error }> {
  state: { error?: Error } = {};

  static getDerivedStateFromError(cause: unknown) {
    return { error: new Error(`This page could not be shown: ${cause}`) };
  }

  render() {
    return this.state.error ? <Failure error={this.state.error} /> : this.props.children;
  }
}
