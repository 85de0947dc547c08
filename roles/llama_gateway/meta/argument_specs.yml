---
argument_specs:
  main:
    short_description: Serve every llama-server instance at one OpenAI-compatible address
    description:
      - Runs the distribution's HAProxy as a service of its own.
      - Sets the fact C(llama_gateway_result), with the C(endpoint), the C(port), and the state of each replica under C(models).
    options: &options
      llama_gateway_enabled:
        description:
          - Whether C(make up) runs this role on the host. V(false) removes the gateway again, and deleting the variable
            while that runs is an error. In a play of your own, the role runs whatever this says.
        type: bool
        default: false
      llama_gateway_state:
        description: V(absent) removes the service and its files. The HAProxy package stays.
        choices: [present, absent]
        default: present
      llama_gateway_host:
        description: The IP address to listen on. Any address but loopback needs O(llama_gateway_api_keys).
        default: 127.0.0.1
      llama_gateway_port:
        description:
          - The port to listen on. V(auto) takes the first free one from 8000 to 8079, and keeps it in later runs.
        type: raw
        default: 8000
      llama_gateway_api_keys:
        description:
          - The keys that clients may use, as a list or a single key. Each has up to 512 ASCII characters and no space.
        type: raw
        default: []
      llama_gateway_allow_unauthenticated:
        description: Allow a gateway without keys to listen beyond loopback, or to serve instances that have a key.
        type: bool
        default: false
      llama_gateway_hosts:
        description: The hosts and groups of the inventory whose instances the gateway serves.
        type: raw
        default: all
      llama_gateway_default_model:
        description: The model that answers a request with no model, or with a name that no instance has. By default such a request fails.
      llama_gateway_cors_origins:
        description: The web sites whose pages may call the gateway from a browser, such as V(http://localhost:3000).
        type: raw
        default: []
      llama_gateway_replica_address:
        description:
          - Set this on a host that runs instances. It is the address or name by which the gateway reaches those that
            listen on C(0.0.0.0) or C(::). By default that is C(ansible_host), or else the host's name in the inventory.
      llama_gateway_replica_ca:
        description:
          - A PEM file on the gateway's host, with the authorities that sign the certificates of instances that use TLS.
            Without it, that traffic is encrypted but the certificates are not checked.
      llama_gateway_tls_certificate:
        description: A PEM file on the gateway's host, with its certificate and chain. The port then speaks HTTPS only.
      llama_gateway_tls_key:
        description:
          - A PEM file with the certificate's private key, without a passphrase. Leave it out if the certificate's file
            holds the key too.
      llama_gateway_max_body_mib:
        description:
          - The size of the largest request, from 1 to 128 MiB.
        type: int
        default: 8
      llama_gateway_max_connections:
        description:
          - How many requests the gateway accepts at once, from 1 to 4096. Further clients wait to be accepted. By default
            there is room for every model's slots and queue, and for 256 more.
        type: int
      llama_gateway_max_queue:
        description:
          - How many requests may wait for each model, from 1 to 4096. Further ones get the status 429. By default it is
            8 for each of the model's slots, but at least 64 and at most 512.
        type: int
      llama_gateway_queue_timeout:
        description: How long a request may wait for a free slot, or for a replica to return, in seconds or as V(10m).
        type: raw
        default: 600
      llama_gateway_reply_timeout:
        description:
          - How long a replica may send nothing, in seconds or as V(1h). A reply that is not streamed has to be complete
            within this time.
        type: raw
        default: 3600
  preflight:
    short_description: Check the variables against the inventory, without a call to the host
    options: *options
