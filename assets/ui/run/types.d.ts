/** The state that `fold.js` builds from a run's events. */
import type * as Server from "#server";

export type RunEvent = Server.Payloads["event"];
export type StoredEvent = Extract<RunEvent, { seq: number }>;

/** One execution of a node. */
export interface Step {
  path: string;
  node: string;
  within: string;
  fullId: string;
  kind: string;
  status: "running" | "waiting" | "done" | "recovered" | "failed" | "rejected" | "stopped";
  input: unknown;
  output?: unknown;
  port?: string;
  ports?: string[];
  error?: Server.ErrorInfo;
  inherited?: boolean;
  /** What its model has streamed so far. */
  text: string;
  /** The agent that has the conversation. */
  active?: string;
  stage?: string;
  notice?: string;
  /** It gave its pin, and did not run. */
  isPinned?: boolean;
  calls: Server.ModelCall[];
  log: (Server.ModelFailure | Server.ToolCall | Server.Handoff | Server.Verdict | Server.Log)[];
  interrupts: Server.Interrupt[];
  interrupt?: Server.Interrupt;
  decision?: Server.Decision;
  progress?: Server.Progress;
  retry?: Server.Retry;
  /** These three are Unix times. */
  began: number | null;
  lastEventAt: number;
  until?: number;
  seconds?: number;
  /** When it started and ended, in the run's active seconds. */
  from: number;
  to?: number;
}

/** A run, as of the last event that was folded in. */
export interface Run {
  id: string;
  seq: number;
  status: "running" | Server.WorkflowEnd["status"] | null;
  rehearsal: boolean;
  isReplay?: boolean;
  isTakenUp?: boolean;
  input?: unknown;
  output?: unknown;
  error?: Server.ErrorInfo | null;
  /** These three are Unix times. */
  time?: number;
  resumedAt?: number;
  until?: number;
  seconds: number;
  tokens: number;
  cost: number;
  isEstimate: boolean;
  state: Map<string, { value: unknown; seq: number }>;
  steps: Map<string, Step>;
  live: Set<string>;
  paths: Map<string, string[]>;
  handoffPaths: Map<string, string>;
  notices: string[];
  /** The qualified ids of the nodes that gave their pins. */
  pins?: string[];
  taken: Map<string, number>;
}
