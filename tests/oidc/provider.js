// Runs oidc-provider on loopback, at the port argv[2], for a server at the port argv[3].
//
// Any password signs a person in as NAME@example.com. Of those, `root` is in the group `admins`,
// `guest` is in no group, all others are in `staff`, and only `eve` has an unverified address.

const { generateKeyPairSync } = require("node:crypto");
const { pathToFileURL } = require("node:url");

const [port, serverPort] = process.argv.slice(2);

/** @type {Record<string, string[]>} */
const GROUPS = { root: ["admins"], guest: [] };

/** @param {string} name */
function account(name) {
  const claims = {
    sub: name,
    email: `${name}@example.com`,
    email_verified: name !== "eve",
    groups: GROUPS[name] ?? ["staff"],
  };
  return { accountId: name, claims: () => claims };
}

async function main() {
  // Only `require` looks in NODE_PATH, and the package is an ES module.
  const { Provider } = await import(pathToFileURL(require.resolve("oidc-provider")).href);
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const provider = new Provider(`http://127.0.0.1:${port}`, {
    clients: [
      {
        client_id: "folkmoot",
        client_secret: "a secret: 100%",
        redirect_uris: ["127.0.0.1", "localhost"].map(
          (host) => `http://${host}:${serverPort}/auth/callback`,
        ),
      },
    ],
    jwks: { keys: [privateKey.export({ format: "jwk" })] },
    claims: { email: ["email", "email_verified"], profile: ["groups"] },
    pkce: { required: () => true },
    /** @param {unknown} _context @param {string} name */
    findAccount: (_context, name) => account(name),
  });
  // Its own pages ask for a font from the web, which this keeps a browser from fetching.
  provider.use(
    /** @param {{set(name: string, value: string): void}} context @param {() => Promise<void>} next */
    async (context, next) => {
      context.set("content-security-policy", "default-src 'none'; style-src 'unsafe-inline'");
      await next();
    },
  );
  provider.listen(Number(port), "127.0.0.1", () => console.log("Listening."));
}

main();
