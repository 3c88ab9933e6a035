#pragma once

#include "gui/document/jobs.h"
#include "gui/forms/form.h"

// The pages of the case dialog. Each fills a form whose fields edit a draft in place, so it holds only until the
// draft's lists change.
namespace rayfit::gui {

struct Page {
  enum class Kind { object, view, joint, trial, treatment };
  Kind kind = Kind::object;
  int index = 0;

  bool operator==(const Page&) const = default;
};

void fill_object_page(Form& form, Draft& draft, std::size_t index, Jobs& jobs);
void fill_view_page(Form& form, Draft& draft, std::size_t index, Jobs& jobs);
void fill_joint_page(Form& form, Draft& draft, std::size_t index);
void fill_trial_page(Form& form, TrialEntry& trial);
/// For the correction that a phantom should need.
void add_expected_fields(Form& form, std::optional<Vec6>& expected);
void fill_treatment_page(Form& form, std::optional<RadiotherapyEntry>& treatment, Jobs& jobs);

/// A text for a list, and the value that it stands for.
using Offers = std::vector<std::pair<std::string, std::string>>;
/// Adds what `find` finds, on another thread, to a list of `Form::offer`.
void offer_later(QComboBox* box, Jobs& jobs, std::function<Offers()> find);

}  // namespace rayfit::gui
