// An operator watches a fleet of streams that has no MySQL and a scaling webhook that fails. Then its worker and its BattleMgr stop answering.
import assert from "node:assert/strict";
import { admin } from "../../web/testdata/operator.mjs";
import { closed, confirm, row, sees, shoot, signIn, visit, withConsole } from "./page.mjs";

await withConsole(async (page) => {
  await signIn(page);
  await row(page, "battle-", "serving").waitFor();
  assert.deepEqual(await page.locator(".stat h2").allTextContents(), ["BattleMgr1 node", "Battle1 node"]);
  await sees(page, "The webhook driver of the pool default");
  await sees(page, "the webhook answered 503: <b>no GPU quota</b>");
  await row(page, "default", "webhook").waitFor();
  await shoot(page, "scaling");

  for (const view of ["Players", "Tasks", "Audit"]) {
    await visit(page, view);
    await sees(page, "no PlayerMgr is running");
  }

  await visit(page, "Streams");
  await page.locator(".slot", { hasText: "idle" }).waitFor();
  await row(page, "battle-").waitFor();
  const seat = await fetch(process.env.TEST_ENTRANCE, { redirect: "manual" });
  assert.equal(seat.status, 302);
  // The warm instance is taken, and its successor starts on the other GPU.
  await page.locator('[data-key="0"] .slot', { hasText: "connecting" }).waitFor();
  await page.locator('[data-key="1"] .slot', { hasText: "idle" }).waitFor();
  await sees(page, "3,000 / 8,000 MB");
  await shoot(page, "fleet");

  await page.getByRole("button", { name: "Stop offering" }).click();
  await confirm(page, "Stop offering");
  await closed(page);
  assert.equal((await admin("GET", "/v1/hosts")).apps[0].hosts[0].drained, true);
  await page.getByRole("button", { name: "Resume" }).waitFor();

  await visit(page, "Battles");
  await row(page, "showroom", "streaming").waitFor();
  process.kill(Number(process.env.TEST_WORKER_PID), "SIGKILL");
  await sees(page, "No Battle node is serving");

  await visit(page, "Nodes");
  await row(page, "battlemgr-").first().waitFor();
  process.kill(Number(process.env.TEST_BATTLEMGR_PID), "SIGKILL");
  await sees(page, "This BattleMgr does not answer");
  await row(page, "battlemgr-").first().waitFor();
  await shoot(page, "trouble");
});
