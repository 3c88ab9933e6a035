#include <QApplication>
#include <QCommandLineParser>
#include <QFontDatabase>
#include <QTimer>
#include <cstdio>

#include "core/base/version.h"
#include "gui/widgets/main_window.h"
#include "gui/widgets/theme.h"

int main(int count, char** arguments) {
  // Qt would abort.
  if (qEnvironmentVariableIsEmpty("DISPLAY") && qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY") &&
      qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM")) {
    std::fputs("rayfit-gui: there is no display; `rayfit` needs none\n", stderr);
    return 2;
  }
  const QApplication application(count, arguments);
  QApplication::setApplicationVersion(rayfit::kVersion);
  // The archive carries a font, for a system that has none.
  QFontDatabase::addApplicationFont(QApplication::applicationDirPath() + "/../share/rayfit/DejaVuSans.ttf");
  rayfit::gui::set_up_application();

  QCommandLineParser parser;
  parser.addHelpOption();
  parser.addVersionOption();
  parser.addOption({"device", "auto, cpu, cuda or cuda:N", "device", "auto"});
  parser.addPositionalArgument("case", "A case file, a result file or an Autoscoper trial");
  parser.process(application);

  rayfit::gui::MainWindow window(parser.value("device").toStdString());
  window.show();
  QTimer::singleShot(0, &window, [&] {
    if (!window.files().offer_recovery()) window.files().open_paths(parser.positionalArguments());
  });
  return QApplication::exec();
}
