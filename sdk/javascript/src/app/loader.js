// Has a host load a team, once for each of the host's processes.

/** @import { Connection } from "./connection.js" */
/** @import { Description } from "./description.js" */
/** @import { Host } from "./host.js" */

/** @typedef {{ connection: Connection, number: number, name: string }} LoadedTeam */

/**
 * Frees the host's copy of a team that the program can no longer run.
 * @type {FinalizationRegistry<LoadedTeam>}
 */
const abandoned = new FinalizationRegistry(({ connection, number }) =>
  connection.notify("unload", number),
);

export class Loader {
  /** @type {{ connection: Connection, team: Promise<LoadedTeam> } | undefined} */
  #latest;

  /** @param {Host} host @param {Description} description */
  constructor(host, description) {
    this.host = host;
    this.description = description;
  }

  async load() {
    const connection = this.host.connection();
    if (this.#latest?.connection !== connection) {
      this.#latest = { connection, team: this.#request(connection) };
    }
    const attempt = this.#latest;
    try {
      return await attempt.team;
    } catch (error) {
      // The cause may be a file or a variable that is put right before the next run.
      if (this.#latest === attempt) this.#latest = undefined;
      throw error;
    }
  }

  /** @param {Connection} connection @returns {Promise<LoadedTeam>} */
  async #request(connection) {
    const number = connection.nextNumber();
    const params = { team: number, environment: process.env, ...this.description.request() };
    const { name, warnings } = await this.host.request("load", params, {}, connection).result();
    for (const warning of warnings) this.host.logger.warn(`folkmoot: ${warning}`);
    const team = { connection, number, name };
    abandoned.register(this, team);
    return team;
  }
}
