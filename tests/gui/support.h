#pragma once

#include <QTest>
#include <functional>
#include <string>

#include "tests/write_file.h"

namespace rayfit::gui {

inline std::string test_device() { return qEnvironmentVariableIntValue("RAYFIT_REQUIRE_GPU") == 1 ? "cuda" : "cpu"; }

/// Runs the event loop until the condition holds. The limit only ends a hang.
inline bool eventually(const std::function<bool()>& condition) { return QTest::qWaitFor(condition, 300'000); }

}  // namespace rayfit::gui
