#include <gtest/gtest.h>

#include <QApplication>
#include <QTemporaryDir>

#include "gui/widgets/theme.h"

int main(int count, char** arguments) {
  testing::InitGoogleTest(&count, arguments);
  const QTemporaryDir home;
  qputenv("XDG_CONFIG_HOME", home.path().toUtf8());
  qputenv("XDG_DATA_HOME", home.path().toUtf8());
  qputenv("XDG_CACHE_HOME", home.path().toUtf8());
  qputenv("XDG_RUNTIME_DIR", home.path().toUtf8());
  qputenv("QT_QPA_PLATFORM", "offscreen");
  const QApplication application(count, arguments);
  rayfit::gui::set_up_application();
  return RUN_ALL_TESTS();
}
