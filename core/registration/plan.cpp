#include "core/registration/plan.h"

namespace rayfit {

Plan plan_for(Search search, bool has_initial_pose) {
  if (search == Search::local) return {.opening = Plan::Opening::local};
  if (search == Search::wide) return {.stages = {kNearSearch, kWideSearch, kNearBoneSearch, kWideFaintSearch}};
  Plan plan{.stages = {kGlobalSearch, kThoroughSearch}, .minds_the_cost = search == Search::automatic};
  if (search == Search::automatic && has_initial_pose)
    plan.stages.insert(plan.stages.begin(), {kNearSearch, kWideSearch, kNearBoneSearch, kWideFaintSearch});
  return plan;
}

std::vector<Plan> plans_for(const Scene& scene, Search search) {
  std::vector<Plan> plans;
  for (const Object& object : scene.objects)
    plans.push_back(object.is_fixed ? Plan{} : plan_for(search, object.initial_pose.has_value()));
  return plans;
}

}  // namespace rayfit
