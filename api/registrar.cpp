#include "core/studies/open_case.h"
#include "include/rayfit/rayfit.h"

namespace rayfit {
namespace {

PoseMatrix rows_of(const Rigid& pose) {
  PoseMatrix rows{};
  for (int i = 0; i < 16; ++i) rows[i / 4][i % 4] = pose.matrix()(i / 4, i % 4);
  return rows;
}

}  // namespace

class Registrar::Implementation : public OpenCase {
  using OpenCase::OpenCase;
};

Registrar::Registrar(const std::filesystem::path& case_file, const std::string& device)
    : implementation_(std::make_unique<Implementation>(Case::read(case_file), device)) {}
Registrar::Registrar(Registrar&& other) noexcept = default;
Registrar& Registrar::operator=(Registrar&& other) noexcept = default;
Registrar::~Registrar() = default;

Radiograph Registrar::render(int view, const std::vector<PoseMatrix>& world_from_volume) {
  std::vector<Eigen::Matrix4d> poses;
  for (const PoseMatrix& rows : world_from_volume) {
    poses.emplace_back();
    for (int i = 0; i < 16; ++i) poses.back()(i / 4, i % 4) = rows[i / 4][i % 4];
  }
  Image image = implementation_->render(view, poses);
  return {image.width, image.height, std::move(image.pixels)};
}

FoundPoses Registrar::run(const std::function<void(const Progress&)>& progress, const std::stop_token& stop) {
  const auto report = [&](const Step& step) {
    if (progress)
      progress({implementation_->loaded().scene.objects[step.object].name, step.stage, step.score,
                rows_of(step.world_from_volume)});
  };
  const auto [outcome, json] =
      implementation_->run(Json::object(), {}, {stop, report}, implementation_->input().folder());
  FoundPoses found{{}, outcome.cancelled, json};
  for (const ObjectOutcome& object : outcome.objects) {
    found.objects.push_back(
        {object.name, rows_of(object.world_from_volume), name_of(object.verdict), object.score, object.texts()});
  }
  return found;
}

}  // namespace rayfit
