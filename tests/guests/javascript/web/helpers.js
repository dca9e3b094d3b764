export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

export async function stumble() {
  await null;
  throw new Error("no one awaits this");
}
