#include "include/rayfit/rayfit.h"

namespace rayfit {

class Registrar::Implementation : public Session {
  using Session::Session;
};

Registrar::Registrar(const std::filesystem::path& case_file, const std::string& device)
    : implementation_(std::make_unique<Implementation>(case_file, device)) {}
Registrar::Registrar(Registrar&& other) noexcept = default;
Registrar& Registrar::operator=(Registrar&& other) noexcept = default;
Registrar::~Registrar() = default;

Radiograph Registrar::render(int view, const std::vector<PoseMatrix>& world_from_volume) {
  return implementation_->render(view, world_from_volume);
}

FoundPoses Registrar::run(const std::function<void(const Progress&)>& progress, const std::stop_token& stop) {
  const Session::Result found = implementation_->find_poses({.progress = progress, .stop = stop});
  return {{found.objects.begin(), found.objects.end()}, found.cancelled, found.json};
}

}  // namespace rayfit
