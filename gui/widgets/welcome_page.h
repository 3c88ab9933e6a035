#pragma once

#include <QWidget>

#include "gui/widgets/file_commands.h"

namespace rayfit::gui {

struct SampleEntry {
  Sample sample;
  const char* name;
  const char* what;
};

inline constexpr std::array<SampleEntry, 4> kSamples{
    {{Sample::c_arm, "A C-arm", "A made-up pelvis with two X-rays"},
     {Sample::screws, "Pedicle screws", "Four screws in a made-up spine, one of them too low"},
     {Sample::kv_pair, "A kV pair", "A made-up patient who lies off the plan"},
     {Sample::knee, "A biplane trial", "A made-up knee replacement that flexes in two cameras"}}};

/// What shows until a case is open: the ways to begin, a sample of each job, and the recent cases.
QWidget* make_welcome_page(FileCommands& files);

}  // namespace rayfit::gui
