-- Managed by Motley. Changes made here are lost.
--
-- Slurm holds a job to a limit on a GPU type only if the job names the type. So a job that names none,
-- and could get a type that is limited for it, is given a type here. Written for Lua 5.1.

local COUNT_FIELDS = { "tres_per_node", "tres_per_job", "tres_per_task", "tres_per_socket" }
local DECIDING_FIELDS = { "account", "qos", "partition", "req_nodes", "exc_nodes", "features", "prefer" }
local PENDING, UNSET_16, UNSET_32 = 0, 0xfffe, 0xfffffffe

local function stated(text)
  return text ~= "" and text or nil
end

-- Slurm gives an unset number as one of its two largest.
local function number(value, unset)
  return value and value > 0 and value < unset and value or nil
end

-- Reads one request, like gres/gpu:a100:2 or gres/gpu=2. Before 23.11 it starts with gres:gpu.
local function gpus_in(word)
  local start, rest = word:match("^([%w:/]-gpu)(.*)$")
  if not start or start:gsub("^gres[:/]", "") ~= "gpu" or rest:match("^[^:=]") then return nil end
  local gpus = { start = start, count = ":1" }
  for mark, part in rest:gmatch("([:=])([^:=]+)") do
    if part:match("^[%s+]*%d+[kKmMgGtTpP]?$") then gpus.count = mark .. part else gpus.type = gpus.type or part end
  end
  gpus.amount = tonumber(gpus.count:match("%d+"))
  return gpus
end

return function(limits, reachable)
  -- By type, the most that this job could get. What the site does not describe may be under any limit.
  local function ceilings(account, user, qos, partitions)
    local found = {}
    local function add(ceiling)
      for kind, count in pairs(ceiling or {}) do found[kind] = math.min(count, found[kind] or count) end
    end
    local function add_matching(named, start)
      for name, ceiling in pairs(named) do
        if name:sub(1, #start) == start then add(ceiling) end
      end
    end
    account = (account or ""):lower()
    if limits.accounts[account] then
      add(limits.accounts[account])
      if user then
        -- * stands for the members of the directory's groups.
        add(limits.users[account .. "/" .. user] or limits.users[account .. "/*"])
      else
        add_matching(limits.users, account .. "/")
      end
    else
      add_matching(limits.accounts, "")
      add_matching(limits.users, "")
      qos = nil
    end
    if not qos then add_matching(limits.qos, "") end
    for name in (qos or ""):lower():gmatch("[^,]+") do add(limits.qos[name]) end
    for name in partitions:gmatch("[^,]+") do add(limits.partitions[name]) end
    return found
  end

  -- Each type within reach, with what speaks for it.
  local function choices(places, needs, ceiling)
    local by_type, found = {}, {}
    for _, place in ipairs(places) do
      for _, gpu in ipairs(place.kind.gpus) do
        if not by_type[gpu.type] then
          found[#found + 1] = { type = gpu.type, most = ceiling[gpu.type:lower()], total = 0, on_a_node = 0, nodes = 0 }
          by_type[gpu.type] = found[#found]
        end
        local choice = by_type[gpu.type]
        if place.has_features then
          choice.total = choice.total + gpu.count * #place.kind.names
          choice.nodes = choice.nodes + #place.kind.names
          choice.on_a_node = math.max(choice.on_a_node, gpu.count)
        end
        choice.is_named = choice.is_named or place.is_named
        choice.is_preferred = choice.is_preferred or place.is_preferred
      end
    end
    for _, choice in ipairs(found) do
      local function one(is_so) return is_so and 1 or 0 end
      choice.rank = {
        one(choice.is_named), one(choice.total >= needs.total and choice.on_a_node >= needs.on_a_node and choice.nodes >= needs.nodes),
        one((choice.most or math.huge) >= needs.total), one(choice.is_preferred), choice.most or math.huge, choice.total,
      }
    end
    return found
  end

  local function outranks(one, other)
    for place, value in ipairs(one.rank) do
      if value ~= other.rank[place] then return value > other.rank[place] end
    end
    return false
  end

  -- For GPUs that have no type to ask for.
  local function keep_off_limited(request, job, places, ceiling)
    local hostlists = { job.exc_nodes }
    for _, place in ipairs(places) do
      for _, gpu in ipairs(place.kind.gpus) do
        if ceiling[gpu.type:lower()] then hostlists[#hostlists + 1] = place.kind.nodes end
      end
    end
    request.exc_nodes = table.concat(hostlists, ",")
  end

  local function give_type(request, record, partitions, account, qos)
    local function field(name)
      return stated(request[name] or record[name])
    end
    local nodes = number(request.min_nodes, UNSET_32) or number(record.min_nodes, UNSET_32) or 1
    local tasks = number(request.num_tasks, UNSET_32)
    local untyped, needs, named_type = {}, { total = 0, on_a_node = 0 }, nil
    for _, name in ipairs(COUNT_FIELDS) do
      for word in (field(name) or ""):gmatch("[^,]+") do
        local gpus = gpus_in(word)
        if gpus and gpus.amount > 0 then
          local times = name == "tres_per_job" and 1 or name == "tres_per_task" and tasks or nodes
          needs.total = math.max(needs.total, gpus.amount * times)
          needs.on_a_node = math.max(needs.on_a_node, name == "tres_per_job" and 1 or gpus.amount)
          named_type = named_type or gpus.type
          untyped[name] = untyped[name] or not gpus.type and field(name) or nil
        end
      end
    end
    -- From --ntasks and --ntasks-per-gpu alone, Slurm makes a request with no type.
    local tasks_per_gpu = number(request.ntasks_per_tres, UNSET_16)
    if needs.total == 0 and tasks and tasks_per_gpu then
      needs = { total = math.ceil(tasks / tasks_per_gpu), on_a_node = 1 }
      local others = field("tres_per_job")
      untyped.tres_per_job = (others and others .. "," or "") .. ("%sgpu:%d"):format(limits.prefix, needs.total)
    end
    if not next(untyped) then return slurm.SUCCESS end
    needs.nodes = nodes

    local places, job = reachable(request, record, partitions)
    local ceiling = ceilings(account, request.user_name or record.user_name, qos, job.partition)
    local offered, best, is_limited = choices(places, needs, ceiling), nil, false
    for _, choice in ipairs(offered) do
      is_limited = is_limited or choice.most ~= nil
      if not best or outranks(choice, best) then best = choice end
    end
    if not is_limited then return slurm.SUCCESS end
    local kind = named_type or best.type
    if kind == "" then
      keep_off_limited(request, job, places, ceiling)
      return slurm.SUCCESS
    end
    for name, text in pairs(untyped) do
      request[name] = text:gsub("[^,]+", function(word)
        local gpus = gpus_in(word)
        return gpus and not gpus.type and gpus.start .. ":" .. kind .. gpus.count or word
      end)
    end
    if #offered > 1 and not named_type then
      slurm.log_user("some GPU types are limited, so this job asks for " .. kind .. "; name a type to choose another")
    end
    return slurm.SUCCESS
  end

  local function submit(request, partitions)
    local account = stated(request.account) or request.default_account
    return give_type(request, {}, partitions, account, stated(request.qos) or request.default_qos or "normal")
  end

  local function modify(request, record, partitions)
    local is_moved = false
    for _, names in ipairs({ COUNT_FIELDS, DECIDING_FIELDS }) do
      for _, name in ipairs(names) do is_moved = is_moved or request[name] ~= nil end
    end
    if not is_moved or record.job_state % 256 ~= PENDING then return slurm.SUCCESS end
    -- An empty value stands for the default, and another account may bring another QOS.
    local qos = request.qos or not request.account and record.qos or nil
    return give_type(request, record, partitions, request.account or record.account, stated(qos))
  end

  return { submit = submit, modify = modify }
end
