// The player as a jsPsych 8 plugin. One jsPsych trial is one whole trial of the task, and gives one flat row.
// Load it after jsPsych, task.js, shapes.js, responses.js and player.js.
"use strict";

var jsPsychHistorybias = (({ ParameterType }) => {
  // Two people may be given one list, so its number does not name a participant.
  const anonymous = `p${crypto.getRandomValues(new Uint32Array(1))[0].toString(36)}`;
  let player;

  return class {
    static info = {
      name: "historybias",
      version: historybias.study.version,
      parameters: {
        /** One of the trials that historybias.loadList gives. */
        row: { type: ParameterType.OBJECT, default: undefined },
        participant: { type: ParameterType.STRING, default: anonymous },
        /** In centimetres. They must be given unless the study fixes them. */
        screen_width: { type: ParameterType.FLOAT, default: historybias.study.screen_width ?? undefined },
        distance: { type: ParameterType.FLOAT, default: historybias.study.distance ?? undefined },
      },
      data: Object.fromEntries(historybias.study.measured.map((name) => [name, { type: ParameterType.FLOAT }])),
    };

    constructor(jsPsych) {
      this.jsPsych = jsPsych;
    }

    async trial(display, { row, participant, screen_width, distance }, onLoad) {
      player ??= new historybias.Player();
      Object.assign(player, { screenWidth: screen_width, distance });
      if (this.jsPsych.data.getLastTrialData().values()[0]?.trial_type !== "historybias") player.interrupt();
      display.append(player.element);
      onLoad();
      return player.play({ ...row, participant, list: row.participant });
    }
  };
})(jsPsychModule);
