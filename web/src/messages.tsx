import { act } from "./server";
import { backups, model, notices } from "./state";

export function ModelBanner() {
  if (!model.value || model.value.status === "ready") return null;
  const { name, status, message, progress } = model.value;
  if (status !== "loading") {
    return (
      <div class={`message ${status === "failed" ? "error" : "warning"}`} role="alert">
        <p>{message}</p>
        <button type="button" onClick={() => act("load_again", {})}>
          Try again
        </button>
      </div>
    );
  }
  return (
    <div class="message">
      <p>
        {name}: {message}…{/* Without a value, a progress bar shows that the amount is unknown. */}
        {progress === null ? (
          <progress key="unknown" aria-label={message} />
        ) : (
          <progress key="known" aria-label={message} value={progress} />
        )}
      </p>
      <button type="button" onClick={() => act("cancel_load", {})}>
        Cancel
      </button>
    </div>
  );
}

export function Notices() {
  // Damage has a banner of its own, with the way out.
  const damage = backups.value.damage?.message;
  return notices.value
    .filter(({ message }) => message !== damage)
    .map((notice) => (
      <div key={notice.message} class={`message ${notice.level}`} role="alert">
        <p>{notice.message}</p>
        <button
          type="button"
          onClick={() => {
            notices.value = notices.value.filter((other) => other !== notice);
          }}
        >
          Dismiss
        </button>
      </div>
    ));
}
