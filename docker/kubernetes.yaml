# Push the image where your cluster can pull it, and name it under `image`. Then:
#   kubectl create secret generic hmax --from-literal=api-key="$HMAX_API_KEY"
#   kubectl apply -f docker/kubernetes.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hmax
spec:
  selector:
    matchLabels: {app: hmax}
  template:
    metadata:
      labels: {app: hmax}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8000"
    spec:
      # Otherwise the Service below would set HMAX_PORT to a URL.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: hmax
          image: registry.example.com/hmax:0.1.0
          ports:
            - {name: http, containerPort: 8000}
          env:
            - name: HMAX_API_KEY
              valueFrom:
                secretKeyRef: {name: hmax, key: api-key}
          resources:
            # The CPU limit sets the number of threads.
            requests: {cpu: "2", memory: 1Gi}
            limits: {cpu: "2", memory: 4Gi}
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 1
            failureThreshold: 180
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 3
          lifecycle:
            # Go on serving until the Service has stopped sending requests here.
            preStop:
              exec: {command: [sleep, "5"]}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
      volumes:
        # For your own models, put a volume here that all replicas can read.
        - name: models
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: hmax
spec:
  selector: {app: hmax}
  ports:
    - {name: http, port: 8000, targetPort: http}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: hmax
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: hmax}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
