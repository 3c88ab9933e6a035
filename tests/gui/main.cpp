#include <gtest/gtest.h>
#include <oneapi/tbb/global_control.h>

#include <QApplication>
#include <QTemporaryDir>

#include "gui/widgets/theme.h"

int main(int count, char** arguments) {
#ifdef __SANITIZE_THREAD__
  // ThreadSanitizer cannot see the locks inside Debian's oneTBB.
  const tbb::global_control one_thread(tbb::global_control::max_allowed_parallelism, 1);
#endif
  testing::InitGoogleTest(&count, arguments);
  const QTemporaryDir home;
  qputenv("XDG_CONFIG_HOME", home.path().toUtf8());
  qputenv("XDG_DATA_HOME", home.path().toUtf8());
  qputenv("XDG_RUNTIME_DIR", home.path().toUtf8());
  qputenv("QT_QPA_PLATFORM", "offscreen");
  const QApplication application(count, arguments);
  rayfit::gui::set_up_application();
  return RUN_ALL_TESTS();
}
