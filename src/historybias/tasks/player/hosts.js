// The places where a session can run. Each host has:
//   start(ask)  gives the list, the participant, how many trials are done, and the last segment;
//   save(row, done)  stores a trial, or throws. It is called again until it works, unless the error is `final`;
//   finish()  is called once every trial is stored, and gives the last words.
"use strict";

historybias.hosts = {
  /** `historybias serve`. A trial that could not be sent waits in the browser, and outlasts a reload. */
  server() {
    const unsent = `historybias ${location.pathname}`;
    async function post(path, body) {
      const headers = { "Content-Type": "application/json" };
      const reply = await fetch(path, { method: "POST", headers, body, signal: AbortSignal.timeout(10000) });
      if (reply.ok) return reply.json();
      throw Object.assign(new Error(await reply.text()), { final: reply.status < 500 });
    }
    async function send() {
      try {
        await post("trial", localStorage[unsent]);
        delete localStorage[unsent];
      } catch (error) {
        if (error.final) delete localStorage[unsent];
        throw error;
      }
    }
    return {
      async start() {
        if (localStorage[unsent]) await send().catch((error) => error.final || Promise.reject(error));
        return post("start", "{}");
      },
      save(row) {
        localStorage[unsent] = JSON.stringify(row);
        return send();
      },
      finish: () => "Your answers have been saved.",
    };
  },

  /** JATOS. The lists are dealt in turn, by a count that all runs of a batch share. */
  jatos() {
    const { lists, redirect } = historybias.study;
    async function deal(tries) {
      const dealt = jatos.batchSession.get("dealt") ?? 0;
      try {
        await jatos.batchSession.set("dealt", dealt + 1); // It fails if another run came first.
        return lists[dealt % lists.length];
      } catch {
        if (!tries) throw new Error("JATOS did not hand out a list. Please reload the page.");
        await new Promise((resolve) => setTimeout(resolve, 500 * Math.random()));
        return deal(tries - 1);
      }
    }
    const remember = (state) => {
      const all = jatos.studySessionData;
      return jatos.setStudySessionData({ ...all, historybias: { ...all.historybias, ...state } });
    };
    return {
      async start() {
        await new Promise((resolve) => jatos.onLoad(resolve));
        if (!jatos.studySessionData.historybias) await remember({ list: await deal(40), done: 0, segment: 0 });
        // A run may have saved a trial of the next segment, and ended before it could remember that.
        await remember({ segment: jatos.studySessionData.historybias.segment + 1 });
        return { ...jatos.studySessionData.historybias, participant: `run${jatos.studyResultId}` };
      },
      async save(row, done) {
        await jatos.appendResultData(`${JSON.stringify(row)}\n`);
        await remember({ done, segment: row.segment });
      },
      finish() {
        setTimeout(() => (redirect ? jatos.endStudyAndRedirect(redirect) : jatos.endStudy()), 1500);
        return "Your answers have been saved.";
      },
    };
  },

  /** No server: the trials stay in this browser's database, and are downloaded at the end. */
  browser() {
    const { lists, id } = historybias.study;
    let list, database, lines;
    const trials = (mode) => database.transaction("trials", mode, { durability: "strict" }).objectStore("trials");
    const outcome = (request, success = "success") =>
      new Promise((resolve, reject) => {
        request.addEventListener(success, () => resolve(request.result));
        request.onerror = request.onabort = () => reject(request.error);
      });
    return {
      async start(ask) {
        const words = "No server is running, so the trials stay in this browser until the end.";
        [list] = await ask(words, [{ label: "Participant number", min: 1, max: lists.length, step: 1 }]);
        const opening = indexedDB.open(`historybias ${id} ${list}`);
        opening.onupgradeneeded = () => opening.result.createObjectStore("trials");
        database = await outcome(opening);
        lines = await outcome(trials("readonly").getAll());
        const { segment } = JSON.parse(lines.at(-1) ?? "{}");
        return { list: `${list}`, participant: `${list}`, done: lines.length, segment };
      },
      save(row, done) {
        lines[done - 1] = `${JSON.stringify(row)}\n`;
        return outcome(trials("readwrite").put(lines[done - 1], done).transaction, "complete");
      },
      finish() {
        const href = URL.createObjectURL(new Blob(lines)), download = `participant_${list}.jsonl`;
        Object.assign(document.createElement("a"), { href, download }).click();
        return `Please tell the experimenter that your answers were downloaded as ${download}.`;
      },
    };
  },
};
