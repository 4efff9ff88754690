import { Choice, ListBox, NumberLine, Switch, setting, textSetting } from "../controls";
import { model } from "../state";

const GENERATION_MODES = {
  standard: "The output length",
  until_sentence_end: "A sentence's end",
  until_newline: "A line's end",
  until_eos: "The model stops",
  forever: "I stop it",
};

const PLANNERS = { stable: "Stable", classic: "Classic" };

export function SettingsPanel() {
  const limit = model.value?.max_context_length;
  return (
    <>
      <h2>Length</h2>
      <NumberLine
        label="Output length"
        help="Tokens in a reply. A token is about three quarters of a word."
        field={setting("max_length")}
      />
      <NumberLine
        label="Context length"
        help={`Tokens the model sees, reply included.${limit ? ` At most ${limit} are used.` : ""}`}
        field={setting("max_context_length")}
      />
      <NumberLine label="Candidates" help="Replies to choose from, 1 to 5." field={setting("n")} />
      <Choice label="Write until" options={GENERATION_MODES} field={setting("gen_mode")} />
      <ListBox
        label="Stop sequences"
        help="A reply ends before any of these. One to a line; \n is a line break."
        field={textSetting("stop_sequence")}
      />
      <h2>Sampling</h2>
      <NumberLine
        label="Temperature"
        help="Higher is more surprising. 0 always takes the likeliest word."
        field={setting("temperature")}
      />
      <NumberLine
        label="Repetition penalty"
        help="Discourages recent words. 1 is off."
        field={setting("rep_pen")}
      />
      <NumberLine
        label="Top-p"
        help="Keeps the likeliest words, up to this share. 1 is off."
        field={setting("top_p")}
      />
      <NumberLine label="Top-k" help="Keeps this many words. 0 is off." field={setting("top_k")} />
      <NumberLine
        label="Min-p"
        help="Drops words below this share of the likeliest. 0 is off."
        field={setting("min_p")}
      />
      <h2>World info</h2>
      <NumberLine
        label="Scan depth"
        help="How many passages back keys are looked for."
        field={setting("world_info_depth")}
      />
      <NumberLine
        label="World info budget"
        help="The share of the context that entries may take, in percent."
        field={setting("world_info_budget")}
      />
      <NumberLine
        label="Recursion"
        help="How many times over the text of entries is itself scanned for keys. 0 is off."
        field={setting("world_info_recursion")}
      />
      <Switch label="Scan while the model writes" field={setting("dynamicscan")} />
      <h2>Context</h2>
      <Choice
        label="Planner"
        help="Stable puts an entry where it fired, so that little is read again. Classic puts entries at the top."
        options={PLANNERS}
        field={setting("planner")}
      />
      <Switch
        label="Read ahead"
        help="The model reads while you read and type, so that its reply starts sooner."
        field={setting("read_ahead")}
      />
      <Switch
        label="Shift the context"
        help="When old text leaves the context, the rest is not read again. This is approximate."
        field={setting("context_shift")}
      />
      <h2>Speed and memory</h2>
      <Switch
        label="Guess from the context"
        help="The model checks whole phrases that it has seen before. It pays where text repeats."
        field={setting("prompt_lookup")}
      />
      <NumberLine
        label="Tokens to guess"
        help="The most at once, 1 to 16, from the context or by a draft model."
        field={setting("speculative_tokens")}
      />
      <Switch
        label="Candidates side by side"
        help="Off, they are written one at a time, which is slower and takes less memory."
        field={setting("parallel_candidates")}
      />
      <h2>Formatting</h2>
      <Switch label="Trim an unfinished sentence" field={setting("frmttriminc")} />
      <Switch label="Remove blank lines" field={setting("frmtrmblln")} />
      <Switch label="Single line" field={setting("singleline")} />
    </>
  );
}
