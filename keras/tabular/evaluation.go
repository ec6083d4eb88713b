package tabular

import "github.com/tfgopher/tfgopher/internal/compat"

// An Evaluation says how well a model predicts a label. Its JSON is what "tfgopher evaluate --json" prints.
type Evaluation struct {
	Label string `json:"label,omitempty"`
	Task  Task   `json:"task"`
	// Rows counts those that have a label.
	Rows int `json:"rows"`

	// Metrics has these, as scikit-learn defines them. One that the rows leave undefined is absent.
	//
	//	Classification   accuracy, balanced_accuracy, log_loss, auc
	//	  of two classes   and precision, recall, f1 and average_precision, which are of the second class
	//	  of more          and macro_precision, macro_recall and macro_f1; auc is the mean of the classes'
	//	Regression       r2, rmse, mae, median_absolute_error, mape
	//
	// Past 4 million probabilities or 2 million estimates, auc, average_precision and
	// median_absolute_error come from a random sample of that size.
	Metrics map[string]float64 `json:"metrics"`
	// Baseline has the metrics of always guessing the commonest class, or the mean, of these rows.
	Baseline map[string]float64 `json:"baseline"`

	// Classes are the model's, and then any that only the rows have.
	Classes []ClassMetrics `json:"classes,omitempty"`
	// Confusion[i][j] counts the rows of class i that were taken for class j. It is nil past 1,000 classes.
	Confusion [][]int `json:"confusion,omitempty"`

	// Importances has the model's columns, the most important first, and ImportanceMetric names their unit.
	Importances      []Importance `json:"importances,omitempty"`
	ImportanceMetric string       `json:"importance_metric,omitempty"`

	// Notes say what in the data was left out, or was new to the model.
	Notes []string `json:"notes,omitempty"`

	file     string
	training Training
	mistakes []mistake // the commonest first
	plots    plots
}

// ClassMetrics say how well one class is told from the others.
type ClassMetrics struct {
	_ compat.Growable

	Name string `json:"name"`
	// Rows counts those of the class, and Predicted those that were taken for it.
	Rows      int `json:"rows"`
	Predicted int `json:"predicted"`

	Precision float64 `json:"precision"`
	Recall    float64 `json:"recall"`
	F1        float64 `json:"f1"`
}

// An Importance says how much worse a model does when one column's values are shuffled among the rows.
// Columns that say the same thing hide each other's importance.
type Importance struct {
	_ compat.Growable

	Column string `json:"column"`
	// Drop is the metric's mean fall over several shuffles, and Spread its standard deviation.
	Drop   float64 `json:"drop"`
	Spread float64 `json:"spread"`
}

// A mistake counts the rows of one class that were taken for another.
type mistake struct{ actual, predicted, rows int }

// plots are what a report draws.
type plots struct {
	roc         []point // the rates of false and true positives
	calibration []calibrationBin
	estimates   []point // some rows' estimates and labels
	residuals   histogram
}

type point struct{ x, y float64 }

// A calibrationBin holds the rows whose probability is within one tenth.
type calibrationBin struct {
	rows, hits int
	sum        float64 // of the probabilities
}

type histogram struct {
	low, step float64
	counts    []int
}
