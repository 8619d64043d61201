-- Managed by Motley. Changes made here are lost.
--
-- In a partition with two architectures, keeps each job on one: the one that it asks for, or else
-- the one that it was submitted from. Written for Lua 5.1.

local MOST_NAMES = 200000
local PLACING_FIELDS = { "features", "prefer", "partition", "req_nodes", "exc_nodes" }
local GRES_FIELDS = { "tres_per_node", "tres_per_job", "tres_per_task", "tres_per_socket" }

local function stated(text)
  return text ~= "" and text or nil
end

local function set_of(list)
  local set = {}
  for _, item in ipairs(list) do set[item] = true end
  return set
end

-- The names in a hostlist; nil for one that is too long or not understood.
local function expand(hostlist)
  local names = {}
  local function add(done, rest)
    local stem, ranges, tail = rest:match("^([^%[]*)%[([^%]]*)%](.*)$")
    if not stem then
      names[#names + 1] = done .. rest
      return #names <= MOST_NAMES
    end
    for range in ranges:gmatch("[^;]+") do
      local first, last = range:match("^(%d+)%-?(%d*)$")
      if not first or #first > 18 or #last > 18 then return false end
      for number = tonumber(first), tonumber(stated(last) or first) do
        if not add(done .. stem .. ("%0" .. #first .. "d"):format(number), tail) then return false end
      end
    end
    return true
  end
  local parted = hostlist:gsub("%b[]", function(ranges) return (ranges:gsub(",", ";")) end)
  for term in parted:gmatch("[^,%s]+") do
    if not add("", term) then return nil end
  end
  return names
end

-- Whether a node with these features meets an expression without counts, which Slurm reads
-- strictly from left to right.
local function meets(features, expression)
  local function fold(flat)
    local result = true
    for operator, name in ("&" .. flat):gmatch("([&|,])([^&|,]+)") do
      local has = name == "<yes>" or features[name] == true
      if operator == "|" then result = result or has else result = result and has end
    end
    return result and "<yes>" or "<no>"
  end
  local flat = expression:gsub("%(([^()]*)%)", fold):gsub("%[([^%[%]]*)%]", fold)
  return fold(flat) == "<yes>"
end

-- Splits `a&[b*1&(c|d)*2]` into what every node needs (a) and what some must have (b, c|d).
local function split_counts(expression)
  local counted = {}
  local function take(term)
    counted[#counted + 1] = term
    return "<yes>"
  end
  local common = expression:gsub("(%b())%*%d+", take):gsub("([^&|,%[%]()]+)%*%d+", take)
  return common, counted
end

return function(cluster)
  local architectures, is_architecture, arch_of_host, arch_in_partition = {}, {}, {}, {}
  local function note_hosts(names, arch)
    for _, name in ipairs(names) do arch_of_host[name] = arch end
  end
  for arch, hostlist in pairs(cluster.submit_hosts) do note_hosts(expand(hostlist), arch) end
  for _, kind in ipairs(cluster.kinds) do
    if not is_architecture[kind.arch] then architectures[#architectures + 1] = kind.arch end
    is_architecture[kind.arch] = true
    kind.names = expand(kind.nodes)
    note_hosts(kind.names, kind.arch)
    for _, name in ipairs(kind.partitions) do
      arch_in_partition[name] = (arch_in_partition[name] or kind.arch) == kind.arch and kind.arch or "mixed"
    end
    kind.features, kind.gres, kind.partitions = set_of(kind.features), set_of(kind.gres), set_of(kind.partitions)
  end

  local function is_mixed(job)
    for name in job.partition:gmatch("[^,]+") do
      if arch_in_partition[name] == "mixed" then return true end
    end
    return false
  end

  -- A count for each of two architectures is how a job asks to span them.
  local function asks_to_span(expression)
    local _, counted = split_counts(expression or "")
    local first
    for _, term in ipairs(counted) do
      for name in term:gmatch("[^&()]+") do
        if is_architecture[name] and first and name ~= first then return true end
        first = first or (is_architecture[name] and name)
      end
    end
    return false
  end

  local function is_excluded(kind, job)
    for _, name in ipairs(kind.names) do
      if not job.excluded[name] then return false end
    end
    return true
  end

  local function offers(kind, job)
    if is_excluded(kind, job) then return false end
    for _, name in ipairs(job.gres) do
      if not kind.gres[name] then return false end
    end
    for name in job.partition:gmatch("[^,]+") do
      if kind.partitions[name] then return true end
    end
    return false
  end

  -- With no architecture given, whether the job fits the partition's nodes taken together.
  local function fits(job, expression, arch)
    for _, name in ipairs(job.nodes) do
      if arch and (arch_of_host[name] or arch) ~= arch then return false end
    end
    local common, counted = split_counts(expression or "")
    counted[#counted + 1] = "<yes>"
    for _, term in ipairs(counted) do
      local is_found = false
      for _, kind in ipairs(cluster.kinds) do
        is_found = is_found or (arch or kind.arch) == kind.arch and offers(kind, job)
          and meets(kind.features, common) and meets(kind.features, term)
      end
      if not is_found then return false end
    end
    return true
  end

  local function fitting(job, expression)
    local found = {}
    for _, arch in ipairs(architectures) do
      if fits(job, expression, arch) then found[#found + 1] = arch end
    end
    return found
  end

  local function favourite(candidates, wishes)
    local is_candidate = set_of(candidates)
    for _, arch in ipairs(wishes) do
      if is_candidate[arch] then return arch end
    end
    return candidates[1]
  end

  local function has_counts(expression)
    return expression ~= nil and expression:find("*", 1, true) ~= nil
  end

  -- Appended, since `a|b&x86_64` holds every node to x86_64 and `x86_64&a|b` does not.
  local function pinned(expression, arch)
    if not expression or expression == arch then return arch end
    local is_left_alone = has_counts(expression) or expression:sub(-#arch - 1) == "&" .. arch
    return is_left_alone and expression or expression .. "&" .. arch
  end

  -- Beside a count, Slurm does not hold every node to a feature. It does heed an exclusion.
  local function excluding_others(excluded, arch)
    local hostlists = { excluded }
    for _, kind in ipairs(cluster.kinds) do
      if kind.arch ~= arch then hostlists[#hostlists + 1] = kind.nodes end
    end
    return table.concat(hostlists, ",")
  end

  local function named_in(expression)
    local named = {}
    for name in (expression or ""):gmatch("[^&|,%[%]()*]+") do
      if is_architecture[name] then named[#named + 1] = name end
    end
    return named
  end

  local function place(request, job, wishes)
    if not is_mixed(job) or asks_to_span(job.features) then return slurm.SUCCESS end
    local candidates = fitting(job, job.features)
    if #candidates == 0 and fits(job, job.features, nil) then
      slurm.log_user(('this job needs nodes of two architectures; to span them, use -C "[%s*1]" without -w, '
        .. "or a heterogeneous job"):format(table.concat(architectures, "*1&")))
      return slurm.ESLURM_INVALID_FEATURE or slurm.ERROR
    end
    if #candidates == 0 then
      -- It asks for something that the site does not describe. Slurm judges that.
      candidates = #named_in(job.features) > 0 and named_in(job.features) or architectures
    end
    -- Slurm tries a preference in place of the constraint, so it can both choose and escape.
    local preferred = job.prefer and fitting(job, job.prefer) or {}
    if #preferred == 1 then table.insert(wishes, 1, preferred[1]) end
    local arch = favourite(candidates, wishes)
    request.features = pinned(job.features, arch)
    if has_counts(job.features) or has_counts(job.prefer) then
      request.exc_nodes = excluding_others(job.exc_nodes, arch)
    end
    if job.prefer then
      -- Slurm refuses a job whose preference no node meets.
      local is_elsewhere = #preferred > 0 and not fits(job, job.prefer, arch)
      request.prefer = is_elsewhere and request.features or pinned(job.prefer, arch)
    end
    return slurm.SUCCESS
  end

  -- A field that `request` leaves unset is read from `record`.
  local function describe(request, record, partitions)
    local function field(name)
      return stated(request[name] or record[name])
    end
    local job = { gres = {} }
    for _, name in ipairs(PLACING_FIELDS) do job[name] = field(name) end
    for name, partition in pairs(partitions) do
      if not job.partition and partition.flag_default ~= 0 then job.partition = name end
    end
    job.partition = job.partition or ""
    job.nodes, job.excluded = expand(job.req_nodes or "") or {}, set_of(expand(job.exc_nodes or "") or {})
    for _, name in ipairs(GRES_FIELDS) do
      for gres in (field(name) or ""):gmatch("gres[:/]([^,]+)") do
        local kind, count = gres:match("^(.-)[:=](%d+)%a?$")
        if tonumber(count) ~= 0 then job.gres[#job.gres + 1] = kind or gres end
      end
    end
    return job
  end

  local function submitted_from(job_fields)
    return arch_of_host[(job_fields.alloc_node or ""):match("^[^.]*")]
  end

  local function submit(request, partitions)
    return place(request, describe(request, {}, partitions), { submitted_from(request) })
  end

  local function modify(request, record, partitions)
    local is_moved = false
    for _, name in ipairs(PLACING_FIELDS) do is_moved = is_moved or request[name] ~= nil end
    if not is_moved then return slurm.SUCCESS end
    local wishes = { submitted_from(record) }
    -- Its programs were chosen for where it stood so far.
    local before = describe({}, record, partitions)
    local so_far = fitting(before, before.features)
    if #so_far == 1 then table.insert(wishes, 1, so_far[1]) end
    return place(request, describe(request, record, partitions), wishes)
  end

  -- The kinds of node in the job's partitions that have its GRES, and the job as this filter reads it.
  local function reachable(request, record, partitions)
    local job, found = describe(request, record, partitions), {}
    local common, named = split_counts(job.features or ""), set_of(job.nodes)
    for _, kind in ipairs(cluster.kinds) do
      if offers(kind, job) then
        local is_named = false
        for _, name in ipairs(#job.nodes > 0 and kind.names or {}) do is_named = is_named or named[name] == true end
        found[#found + 1] = {
          kind = kind,
          is_named = is_named,
          is_preferred = job.prefer ~= nil and meets(kind.features, (split_counts(job.prefer))),
          has_features = meets(kind.features, common),
        }
      end
    end
    return found, job
  end

  return { submit = submit, modify = modify, reachable = reachable }
end
