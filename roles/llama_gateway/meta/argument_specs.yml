---
argument_specs:
  main:
    short_description: Serve every llama-server instance at one OpenAI-compatible address
    description:
      - Runs the distribution's HAProxy as a service of its own, configured from the inventory alone.
      - Sets the fact C(llama_gateway_result), with the C(endpoint), and the state of each replica under C(models).
    options: &options
      llama_gateway_enabled:
        description: Whether site.yml runs this role on the host. The role itself does not read it.
        type: bool
        default: false
      llama_gateway_state:
        description: V(absent) removes the service and its files. The HAProxy package stays.
        choices: [present, absent]
        default: present
      llama_gateway_host:
        description: The IP address to listen on. Any but loopback needs O(llama_gateway_api_keys).
        default: 127.0.0.1
      llama_gateway_port:
        description: The port to listen on.
        type: int
        default: 8000
      llama_gateway_api_keys:
        description: The keys that clients may use, as a list or one key. Each is up to 512 ASCII characters with no space.
        type: raw
        default: []
      llama_gateway_allow_unauthenticated:
        description: Run with no keys, even beyond loopback or in front of instances that have a key.
        type: bool
        default: false
      llama_gateway_hosts:
        description: The inventory's hosts and groups whose instances are served.
        type: raw
        default: all
      llama_gateway_replica_address:
        description:
          - Set on a serving host, the address or name by which a gateway reaches its instances that listen on
            C(0.0.0.0) or C(::). By default that is C(ansible_host), or else the host's name in the inventory.
      llama_gateway_replica_ca:
        description:
          - A PEM file on the gateway's host, with the authorities that sign the certificates of instances that use TLS.
            Without it, that traffic is encrypted but the certificates are not checked.
      llama_gateway_tls_certificate:
        description: A PEM file on the gateway's host, with its certificate and chain. The port then speaks HTTPS only.
      llama_gateway_tls_key:
        description: The certificate's private key, with no passphrase, unless the certificate's file holds it too.
      llama_gateway_max_body_mib:
        description: The largest request, from 1 to 128 MiB. Memory use and the delay of every request grow with it.
        type: int
        default: 8
      llama_gateway_max_connections:
        description: Requests that are held at once, running or queued. Further clients wait to be accepted.
        type: int
        default: 64
      llama_gateway_queue_timeout:
        description: Seconds that a request may wait for a free slot.
        type: int
        default: 600
      llama_gateway_reply_timeout:
        description: Seconds that a replica may stay silent, as it does for the whole of a reply that is not streamed.
        type: int
        default: 3600
  preflight:
    short_description: Check the variables against the inventory, without a call to the host
    options: *options
