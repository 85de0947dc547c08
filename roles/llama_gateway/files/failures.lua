-- Two reactions to a failed replica for which HAProxy has no rule.

-- HAProxy's `observe layer7` would also take a replica out for the 500 that it gives to a bad request.
core.register_action("mark_down", {"http-res"}, function(txn)
  core.backends[txn.sf:be_name()].servers[txn.sf:srv_name()]:check_force_down()
end)

-- `on-marked-down shutdown-sessions` would also cut the replies of a replica that failed a check but still works.
local PATIENCE_SECONDS = 10
core.register_task(function()
  while true do
    core.sleep(2)
    for _, backend in pairs(core.backends) do
      for _, server in pairs(backend.servers) do
        local stats = server:get_stats()
        local silent = stats.status:find("^DOWN") and (stats.check_status or ""):find("TOUT")
        if silent and stats.lastchg >= PATIENCE_SECONDS then server:shut_sess() end
      end
    end
  end
end)
