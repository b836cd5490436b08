// Drives Chromium or Firefox for browser.py: one JSON command per line in, one JSON answer per line out.

import { readFile } from "node:fs/promises";
import { createInterface } from "node:readline";
import { chromium, firefox } from "playwright-core";

const TIMEOUT = Number(process.env.BROWSER_TIMEOUT ?? 240_000);
// The hash of a style that Playwright adds for a screenshot in Firefox, and that the page's policy refuses.
const SCREENSHOT_STYLE = "sha256-YjaKGiklmzC6wjXA513HAMmzus8VE61XCOT+SmwNZWA=";
const [engine, executablePath, nodeModules] = process.argv.slice(2);
const isFirefox = engine === "firefox";
// No name resolves, so nothing but loopback can be reached.
const browser = await (isFirefox
  ? firefox.launch({
      executablePath,
      channel: "moz-firefox",
      firefoxUserPrefs: {
        "network.dns.disabled": true,
        "network.proxy.type": 0,
        "webgl.force-enabled": true,
        "media.cubeb.force_mock_context": true,
      },
    })
  : chromium.launch({
      executablePath,
      args: [
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--no-proxy-server",
        "--enable-unsafe-swiftshader",
      ],
    }));
let page, devtools, requests, errors;

const commands = {
  /** `before` is a script that runs ahead of the page's own. Other options are those of Playwright's context. */
  async open({ url, width, height, headset, before = "", network, ...options }) {
    await page?.context().close();
    const context = await browser.newContext({ viewport: { width, height }, ignoreHTTPSErrors: true, ...options });
    context.setDefaultTimeout(TIMEOUT);
    page = await context.newPage();
    [requests, errors] = [[], []];
    page.on("request", (request) => requests.push({ url: request.url(), referer: request.headers().referer }));
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
    const probe = await readFile(new URL("probe.js", import.meta.url));
    await page.addInitScript(`${probe};${headset ? await emulator() : ""};${before}`);
    if (!isFirefox) devtools = await context.newCDPSession(page);
    if (network) await devtools.send("Network.emulateNetworkConditions", network);
    await page.goto(url);
  },
  close: () => page.context().close(),
  evaluate: ({ script }) => page.evaluate(script),
  wait: ({ selector }) => page.waitForSelector(selector, { state: "attached" }).then(() => null),
  // Not waitForFunction, which the page's security policy forbids.
  async until({ script }) {
    const deadline = Date.now() + TIMEOUT;
    while (!(await page.evaluate(`Boolean(${script})`))) {
      if (Date.now() > deadline) throw new Error(`gave up waiting for ${script}`);
      await frames(1);
    }
  },
  press: ({ key }) => page.keyboard.press(key),
  reload: () => page.reload().then(() => null),
  offline: ({ isOffline }) => page.context().setOffline(isOffline),
  /** Runs in the page's first iframe. */
  inFrame: ({ script }) => page.frames()[1].evaluate(script),
  frames: ({ count = 3 }) => frames(count),
  click: ({ selector }) => page.click(selector),
  clickAt: ({ place }) => page.mouse.click(...place),
  tap: ({ selector }) => page.tap(selector),
  tapAt: ({ place }) => page.touchscreen.tap(...place),
  /** Each step lists the places of the fingers that are down, by their number. The steps claim to be `seconds` apart. */
  async touch({ steps, seconds = 0.2 }) {
    let [down, timestamp] = [[], Date.now() / 1000];
    for (const fingers of [...steps, {}]) {
      const points = Object.entries(fingers).map(([id, [x, y]]) => ({ id: Number(id), x, y }));
      const lifted = down.filter(({ id }) => !(id in fingers));
      const type = lifted.length ? "touchEnd" : points.length > down.length ? "touchStart" : "touchMove";
      const touchPoints = lifted.length ? lifted : points;
      await devtools.send("Input.dispatchTouchEvent", { type, touchPoints, timestamp: (timestamp += seconds) });
      await frames(1);
      down = points;
    }
  },
  async drag({ start, end }) {
    await page.mouse.move(...start);
    await page.mouse.down();
    await page.mouse.move(...end);
    await page.mouse.up();
  },
  /** The page's clock runs for `seconds` exactly, however long the key takes to go down and up. */
  async hold({ key, seconds = 0.3 }) {
    await page.evaluate("probe.ticksLeft = 0");
    await page.keyboard.down(key);
    await page.evaluate(`probe.ticksLeft = ${Math.round(10 * seconds)}`);
    await commands.until({ script: "!probe.ticksLeft" });
    await page.keyboard.up(key);
    await page.evaluate("probe.ticksLeft = Infinity");
  },
  async screenshot() {
    await frames(3);
    return (await page.screenshot()).toString("base64");
  },
  log: () => ({ requests, errors: errors.filter((each) => !each.includes(SCREENSHOT_STYLE)) }),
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

for await (const line of createInterface({ input: process.stdin })) {
  const { command, ...options } = JSON.parse(line);
  try {
    console.log(JSON.stringify({ result: (await commands[command](options)) ?? null }));
  } catch (error) {
    console.log(JSON.stringify({ failure: `${error.message}\n${errors}` }));
  }
}
await browser.close();
