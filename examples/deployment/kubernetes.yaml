# Two replicas that serve the versions in a bucket, with TLS and tokens. Put in your image, bucket and region, and then:
#
#   openssl rand -hex 32 > tokens
#   kubectl create secret generic tfgopher-tokens --from-file=tokens
#   kubectl create secret tls tfgopher-tls --cert=server.crt --key=server.key
#   kubectl apply -f kubernetes.yaml
#
# The server follows changes of both secrets and of the traffic rules, with no restart.
apiVersion: v1
kind: ServiceAccount
metadata:
  # Let this account list and read the bucket, through your cloud's workload identity.
  name: tfgopher
automountServiceAccountToken: false
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: tfgopher-traffic
data:
  # For a canary: {"digits": {"weights": {"1": 90, "2": 10}}}
  traffic.json: "{}"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tfgopher
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels: {app: tfgopher}
  template:
    metadata:
      labels: {app: tfgopher}
    spec:
      serviceAccountName: tfgopher
      # Longer than the sleep before stopping and --rest_api_timeout_in_ms together.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        fsGroup: 65534
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: registry.example.com/tfgopher:0.2
          # These follow the image's entry point.
          args:
            - s3://models/digits
            - --tls-cert=/etc/tfgopher/tls/tls.crt
            - --tls-key=/etc/tfgopher/tls/tls.key
            - --token-file=/etc/tfgopher/tokens/tokens
            - --traffic-file=/etc/tfgopher/traffic/traffic.json
            - --file_system_poll_wait_seconds=10
            - --rest_api_timeout_in_ms=30000
            # Bodies take at most 64 × 4 MiB, and tensors and answers 64 × 8 MiB each.
            - --max-requests=64
            - --max-body-bytes=4194304
            - --max-tensor-bytes=8388608
            - --max-answer-bytes=8388608
          env:
            - {name: AWS_REGION, value: us-east-1}
            # Go's heap only. The weights and the library are outside it.
            - {name: GOMEMLIMIT, value: 1GiB}
          ports:
            - {name: grpc, containerPort: 8500}
            - {name: rest, containerPort: 8501}
          resources:
            requests: {cpu: "2", memory: 3Gi}
            limits: {cpu: "2", memory: 3Gi}
          # The ports open after the first load, which may take 5 minutes here.
          startupProbe:
            httpGet: {path: /healthz, port: rest, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /readyz, port: rest, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: rest, scheme: HTTPS}
            timeoutSeconds: 5
          lifecycle:
            # Requests still arrive for a moment after a pod is told to stop, and SIGTERM closes the ports.
            preStop:
              exec: {command: [sleep, "10"]}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tls, mountPath: /etc/tfgopher/tls, readOnly: true}
            - {name: tokens, mountPath: /etc/tfgopher/tokens, readOnly: true}
            - {name: traffic, mountPath: /etc/tfgopher/traffic, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tls, secret: {secretName: tfgopher-tls, defaultMode: 0440}}
        - {name: tokens, secret: {secretName: tfgopher-tokens, defaultMode: 0440}}
        - {name: traffic, configMap: {name: tfgopher-traffic}}
        # It holds a copy of each loaded version, and of the next.
        - {name: tmp, emptyDir: {sizeLimit: 4Gi}}
---
apiVersion: v1
kind: Service
metadata:
  name: tfgopher
spec:
  selector: {app: tfgopher}
  ports:
    - {name: grpc, port: 8500, targetPort: grpc}
    - {name: rest, port: 8501, targetPort: rest}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tfgopher
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: tfgopher}
