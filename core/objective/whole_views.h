#pragma once

#include "core/objective/image_term.h"

namespace rayfit {

/// Each view in one piece, under any metric and with exact derivatives. The blocks' effects must be affine.
class WholeViews final : public ImageTerm {
 public:
  explicit WholeViews(std::vector<Evaluator*> objects, Metric metric = Metric::patch_gradient)
      : ImageTerm(std::move(objects), metric) {}

  void set_level(int level, const State& state) override;
  [[nodiscard]] Evaluation evaluate(const State& state, Order order) const override;
  /// The Hessian is observed, and the scatter is that among blocks of the images. No model of the noise is assumed.
  [[nodiscard]] Information information(const State& state, const Evaluation& found) const override;

 private:
  /// Some regions under one placement. They are scored together.
  struct Sample {
    Placement placement;
    std::vector<Region> regions;
  };

  /// The derivatives are by the parameters of `state`, which the samples must lie near.
  [[nodiscard]] std::vector<Evaluation> evaluate(const State& state, std::span<const Sample> samples,
                                                 Order order) const;
  [[nodiscard]] Matrix observed_hessian(const State& state, const Matrix& estimate) const;

  std::vector<Region> regions_;
};

/// A window in up to five by five blocks, whose errors are taken to be independent.
std::vector<Window> blocks_of(const Window& window);

}  // namespace rayfit
