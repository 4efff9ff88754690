import { NumberLine, setting, TextBox, TextLine, textSetting } from "../controls";

export function MemoryPanel() {
  return (
    <>
      {setting("mode").value === "chat" && (
        <>
          <TextLine label="Your name" field={textSetting("chatname")} />
          <TextLine label="Their name" field={textSetting("botname")} />
        </>
      )}
      <TextBox
        label="Memory"
        rows={8}
        help="What the model should always know. It reads this before the story."
        field={textSetting("memory")}
      />
      <TextBox
        label="Author's note"
        rows={3}
        help="The tone, or where things are heading. It sits near the end, where it weighs most."
        field={textSetting("authors_note")}
      />
      <NumberLine
        label="Note depth"
        help="How many passages come after the note."
        field={setting("authors_note_depth")}
      />
    </>
  );
}
