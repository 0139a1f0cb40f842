-- Argo CD's health check for GitOpsPolicy. It needs none of Lua's libraries.
local status = obj.status or {}
if status.observedGeneration == nil or status.observedGeneration ~= obj.metadata.generation then
  return { status = "Progressing", message = "Waiting for the manager to see the present spec" }
end

local conditions = {}
for _, condition in ipairs(status.conditions or {}) do
  conditions[condition.type] = condition
end

local function is(name, value)
  return conditions[name] ~= nil and conditions[name].status == value
end

local function health(value, name)
  return { status = value, message = conditions[name].message }
end

if is("Stalled", "True") then
  return health("Degraded", "Stalled")
elseif is("Reconciling", "True") then
  return health("Progressing", "Reconciling")
elseif is("Ready", "True") then
  return health("Healthy", "Ready")
elseif status.compliant == "NonCompliant" and conditions.Ready ~= nil then
  return health("Degraded", "Ready")
elseif conditions.Ready ~= nil then
  return health("Progressing", "Ready")
end
return { status = "Progressing", message = "Waiting for the Ready condition" }
