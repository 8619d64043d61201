"""The options that sssd 2.10 takes in a domain's section, without FreeIPA's. sssd ignores any other."""

BY_PREFIX = {
    "ldap_user_": """
        ad_account_expires ad_user_account_control auth_type authorized_host authorized_rhost
        authorized_service certificate email entry_usn extra_attrs fullname gecos gid_number home_directory
        krb_last_pwd_change krb_password_expiration member_of modify_timestamp name nds_login_allowed_time_map
        nds_login_disabled nds_login_expiration_time object_class objectsid passkey primary_group principal
        search_base search_filter search_scope shadow_expire shadow_flag shadow_inactive shadow_last_change
        shadow_max shadow_min shadow_warning shell ssh_public_key uid_number uuid
    """,
    "ldap_group_": """
        entry_usn external_member gid_number member modify_timestamp name nesting_level object_class objectsid
        search_base search_filter search_scope type uuid
    """,
    "ldap_": """
        access_filter access_order account_expire_policy autofs_entry_key autofs_entry_object_class
        autofs_entry_value autofs_map_master_name autofs_map_name autofs_map_object_class autofs_search_base
        backup_uri chpass_backup_uri chpass_dns_service_name chpass_update_last_change chpass_uri
        connection_expire_offset connection_expire_timeout connection_idle_timeout default_authtok
        default_authtok_type default_bind_dn deref deref_threshold disable_paging disable_range_retrieval
        dns_service_name entry_usn enumeration_refresh_offset enumeration_refresh_timeout
        enumeration_search_timeout force_upper_case_realm host_fqdn host_member_of host_name host_object_class
        host_search_base host_serverhostname host_ssh_public_key host_uuid id_mapping id_use_start_tls
        idmap_autorid_compat idmap_default_domain idmap_default_domain_sid idmap_helper_table_size
        idmap_range_max idmap_range_min idmap_range_size ignore_unreadable_references iphost_entry_usn
        iphost_name iphost_number iphost_object_class iphost_search_base ipnetwork_entry_usn ipnetwork_name
        ipnetwork_number ipnetwork_object_class ipnetwork_search_base krb5_init_creds krb5_keytab
        krb5_ticket_lifetime library_debug_level max_id min_id netgroup_member netgroup_modify_timestamp
        netgroup_name netgroup_object_class netgroup_search_base netgroup_triple network_timeout
        ns_account_lock offline_timeout opt_timeout page_size ppolicy_pwd_change_threshold purge_cache_offset
        purge_cache_timeout pwd_attribute pwd_policy pwdlockout_dn pwmodify_mode referrals
        rfc2307_fallback_to_local_users rootdse_last_usn sasl_authid sasl_canonicalize sasl_maxssf sasl_mech
        sasl_minssf sasl_realm schema search_base search_timeout service_entry_usn service_name
        service_object_class service_port service_proto service_search_base sudo_full_refresh_interval
        sudo_hostnames sudo_include_netgroups sudo_include_regexp sudo_ip sudo_random_offset sudo_search_base
        sudo_smart_refresh_interval sudo_use_host_filter sudorule_command sudorule_host sudorule_name
        sudorule_notafter sudorule_notbefore sudorule_object_class sudorule_option sudorule_order
        sudorule_runas sudorule_runasgroup sudorule_runasuser sudorule_user tls_cacert tls_cacertdir tls_cert
        tls_cipher_suite tls_key tls_reqcert uri use_ppolicy use_tokengroups
    """,
    "krb5_": """
        auth_timeout backup_kpasswd backup_server canonicalize ccachedir ccname_template confd_path
        fast_principal fast_use_anonymous_pkinit kdcinfo_lookahead kdcip keytab kpasswd lifetime map_user
        realm renew_interval renewable_lifetime server store_password_if_offline use_enterprise_principal
        use_fast use_kdcinfo use_subdomain_realm validate
    """,
    "ad_": """
        access_filter allow_remote_domain_local_groups backup_server domain enable_dns_sites enable_gc
        enabled_domains gpo_access_control gpo_cache_timeout gpo_default_right gpo_ignore_unreadable
        gpo_implicit_deny gpo_map_batch gpo_map_deny gpo_map_interactive gpo_map_network gpo_map_permit
        gpo_map_remote_interactive gpo_map_service hostname machine_account_password_renewal_opts
        maximum_machine_account_password_age server site update_samba_machine_account_password use_ldaps
    """,
    "dyndns_": """
        auth auth_ptr dot_cacert dot_cert dot_key force_tcp iface refresh_interval refresh_interval_offset
        server ttl update update_per_family update_ptr
    """,
    "": """
        access_provider account_cache_expiration auth_provider auto_private_groups autofs_provider
        cache_credentials cache_credentials_minimal_first_factor_length cached_auth_timeout case_sensitive
        chpass_provider client_idle_timeout command debug debug_backtrace_enabled debug_level
        debug_microseconds debug_timestamps default_shell description dns_discovery_domain
        dns_resolver_op_timeout dns_resolver_server_timeout dns_resolver_timeout dns_resolver_use_search_list
        domain_type enabled entry_cache_autofs_timeout entry_cache_computer_timeout entry_cache_group_timeout
        entry_cache_netgroup_timeout entry_cache_resolver_timeout entry_cache_service_timeout
        entry_cache_ssh_host_timeout entry_cache_sudo_timeout entry_cache_timeout entry_cache_user_timeout
        enumerate failover_primary_timeout fallback_homedir fallback_to_nss fd_limit filter_groups
        filter_users full_name_format group_files homedir_substring hostid_provider id_provider
        ignore_group_members inherit_from local_auth_policy lookup_family_order max_id min_id offline_timeout
        offline_timeout_max offline_timeout_random_offset override_gid override_homedir override_shell
        pam_gssapi_check_upn pam_gssapi_indicators_map pam_gssapi_services passwd_files proxy_fast_alias
        proxy_lib_name proxy_max_children proxy_pam_target proxy_resolver_lib_name pwd_expiration_warning
        re_expression realmd_tags refresh_expired_interval refresh_expired_interval_offset resolver_provider
        selinux_provider session_provider simple_allow_groups simple_allow_users simple_deny_groups
        simple_deny_users subdomain_enumerate subdomain_homedir subdomain_inherit subdomain_refresh_interval
        subdomain_refresh_interval_offset subdomains_provider sudo_provider timeout use_fully_qualified_names
        wildcard_limit
    """,
}
DOMAIN_OPTIONS = frozenset(prefix + name for prefix, names in BY_PREFIX.items() for name in names.split())
