#include "gui/forms/pages.h"

namespace rayfit::gui {

void fill_trial_page(Form& form, TrialEntry& trial) {
  form.remark("These are for sequences. Frames count from 0.");
  form.number("Frame rate", trial.frame_rate_hz, "Hz", "the video's");
  form.whole(
      "First frame", trial.first, [&trial](const std::optional<int>& first) { trial.first = first.value_or(0); }, "0");
  form.whole(
      "Last frame", trial.last, [&trial](const std::optional<int>& last) { trial.last = last; }, "the last");
}

}  // namespace rayfit::gui
