// Drives Chromium for browser.py: one JSON command per line in, one JSON answer per line out.

import { readFile } from "node:fs/promises";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const [executablePath, nodeModules] = process.argv.slice(2);
const browser = await chromium.launch({
  executablePath,
  // No name resolves, so nothing but loopback can be reached.
  args: [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--enable-unsafe-swiftshader",
  ],
});
let page, requests, errors;

const commands = {
  /** Requests that begin with `cdn` are answered from node_modules, with `tamper` added. */
  async open({ url, width, height, headset, cdn, tamper = "" }) {
    await page?.context().close();
    const context = await browser.newContext({ viewport: { width, height }, ignoreHTTPSErrors: true });
    context.setDefaultTimeout(240_000);
    page = await context.newPage();
    [requests, errors] = [[], []];
    page.on("request", (request) => requests.push({ url: request.url(), referer: request.headers().referer }));
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
    if (cdn) await page.route(`${cdn}**`, (route) => answerForCdn(route, cdn, tamper));
    if (headset) await page.addInitScript(await emulator());
    await page.goto(url);
  },
  close: () => page.context().close(),
  evaluate: ({ script }) => page.evaluate(script),
  wait: ({ selector }) => page.waitForSelector(selector, { state: "attached" }).then(() => null),
  click: ({ selector }) => page.click(selector),
  async drag({ start, end }) {
    await page.mouse.move(...start);
    await page.mouse.down();
    await page.mouse.move(...end);
    await page.mouse.up();
  },
  async hold({ key }) {
    await page.keyboard.down(key);
    await frames(12);
    await page.keyboard.up(key);
  },
  async screenshot() {
    await frames(3);
    return (await page.screenshot()).toString("base64");
  },
  log: () => ({ requests, errors }),
};

function frames(count) {
  return page.evaluate(async (left) => {
    while (left--) await new Promise(requestAnimationFrame);
  }, count);
}

async function emulator() {
  return `${await readFile(`${nodeModules}/iwer/build/iwer.min.js`)};
    window.headset = new IWER.XRDevice(IWER.metaQuest3, { stereoEnabled: true });
    headset.installRuntime({ forceInstall: true });`;
}

async function answerForCdn(route, cdn, tamper) {
  const source = await readFile(`${nodeModules}/three/${route.request().url().slice(cdn.length)}`);
  const headers = { "Access-Control-Allow-Origin": "*", "Content-Type": "text/javascript" };
  await route.fulfill({ headers, body: source + tamper });
}

for await (const line of createInterface({ input: process.stdin })) {
  const { command, ...options } = JSON.parse(line);
  try {
    console.log(JSON.stringify({ result: (await commands[command](options)) ?? null }));
  } catch (error) {
    console.log(JSON.stringify({ failure: `${error.message}\n${errors}` }));
  }
}
await browser.close();
